/* Lists that are not tables, written again as CSV. */
#include "list_text.h"

#include "core/base/files.h"

#include <csv.h>
#include <fnmatch.h>
#include <stdlib.h>

#define HMDB_ENDING "_test_split1.txt"

static void write_cell(FILE *out, const char *text, size_t length)
{
    csv_fwrite(out, text, length);
    fputc(',', out);
}

/* A list of one label is that label. Line breaks would put the line numbers out. */
static rn_status write_value(FILE *out, const json_t *value)
{
    value = json_array_size(value) == 1 ? json_array_get(value, 0) : value;
    char *text = !value                  ? strdup("")
                 : json_is_string(value) ? strdup(json_string_value(value))
                                         : json_dumps(value, JSON_ENCODE_ANY);

    NEED(text);
    for (char *end = text; (end = strpbrk(end, "\r\n"));)
        *end = ' ';
    write_cell(out, text, strlen(text));
    free(text);
    return RN_OK;
}

/* The first object's keys are the columns. */
static rn_status write_object(FILE *out, json_t *object, json_t **first)
{
    const json_t *unused;
    const char *key;

    if (!json_is_object(object))
        return fail("expected a JSON object for each sample");
    if (!*first) {
        *first = json_incref(object);
        json_object_foreach(object, key, unused)
            write_cell(out, key, strlen(key));
        fputc('\n', out);
    }
    json_object_foreach(*first, key, unused)
        TRY(write_value(out, json_object_get(object, key)));
    return RN_OK;
}

static rn_status write_line(FILE *out, const char *line, json_t **first)
{
    json_error_t error;
    json_t *object = json_loads(line, 0, &error);
    const rn_status status = object ? write_object(out, object, first)
                                    : fail("expected a JSON object on each line, or an array of "
                                           "them: %s",
                                           error.text);

    json_decref(object);
    return status;
}

rn_status convert_json_lines(FILE *out, const char *path, char *text)
{
    rn_status status = RN_OK;
    json_t *first = NULL;
    int number = 0;

    for (char *line; status == RN_OK && (line = next_line(&text)); fputc('\n', out)) {
        number++;
        if (*trim(line))
            status = write_line(out, line, &first);
    }
    json_decref(first);
    TRY_IN(status, "%s:%d", path, number);
    return RN_OK;
}

rn_status convert_json_array(FILE *out, const char *path, const char *text)
{
    json_error_t error;
    json_t *array = json_loads(text, 0, &error), *first = NULL;
    rn_status status = RN_OK;
    size_t count = 0;

    if (!array)
        return fail("%s:%d: expected a JSON array of objects: %s", path, error.line, error.text);
    for (; status == RN_OK && count < json_array_size(array); fputc('\n', out))
        status = write_object(out, json_array_get(array, count++), &first);
    json_decref(first);
    json_decref(array);
    TRY_IN(status, "%s:%zu", path, count);
    return RN_OK;
}

bool is_hmdb_list(const char *path)
{
    return fnmatch("?*_test_split[1-3].txt", last_component(path), 0) == 0;
}

/* A line is a video and 1 for training, 2 for testing, or 0 if this fold leaves it out. */
static rn_status write_hmdb_class(FILE *out, pool *pool, const char *path)
{
    const char *class = last_component(path);
    const int length = (int)(strlen(class) - strlen(HMDB_ENDING));
    int number = 0;
    char *text;

    TRY(read_text(pool, path, MAX_LIST_BYTES, &text));
    for (char *line; (line = next_line(&text));) {
        const char *use = strrchr(line = trim(line), ' ');

        number++;
        if (*line && (!use || position_in("0, 1, 2", use + 1) < 0))
            return fail("%s:%d: expected a video, and 0, 1 or 2", path, number);
        if (!*line || use[1] == '0')
            continue;
        const char *video = pool_format(pool, "%.*s/%.*s", length, class, (int)(use - line), line);

        NEED(video);
        write_cell(out, video, strlen(video));
        write_cell(out, class, (size_t)length);
        fputs(use[1] == '1' ? "train\n" : "test\n", out);
    }
    return RN_OK;
}

rn_status convert_hmdb(FILE *out, pool *pool, const char *path)
{
    const char *folder = parent_of(pool, path), *ending = path + strlen(path) - strlen(HMDB_ENDING);
    name_list names;

    NEED(folder);
    TRY(list_folder(pool, folder, &names));
    fputs("path,label,split\n", out);
    EACH(name, names)
        if (has_suffix(*name, ending)) {
            const char *inner = path_in(pool, folder, *name);

            NEED(inner);
            TRY(write_hmdb_class(out, pool, inner));
        }
    return RN_OK;
}
