#include "folder.h"

#include "text.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_READ = 8 << 20, MAX_CONFIG_SHOWN = 100000 };
enum { MAX_HEADER = 100000000 }; /* the format's own limit */

path path_to(const rn_hook *hook, const char *name)
{
    path full;

    snprintf(full.text, sizeof full.text, "%s/%s", hook->run->dir, name);
    return full;
}

/* Up to `size` bytes, as a string. */
static char *read_part(FILE *file, size_t size)
{
    char *text = malloc(size + 1);

    if (text)
        text[fread(text, 1, size, file)] = '\0';
    return text;
}

char *read_text(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;

    if (!file)
        return NULL;
    char *text = read_part(file, MAX_READ);

    fclose(file);
    return text;
}

json_t *read_config(const rn_hook *hook)
{
    const path source = path_to(hook, "config.ini");
    char *text = read_text(source.text);
    json_t *config = text ? clipped_text(text, MAX_CONFIG_SHOWN) : NULL;

    free(text);
    return config;
}

static json_t *read_json(FILE *file, uint64_t size)
{
    char *text = size <= MAX_HEADER ? read_part(file, size) : NULL;
    json_t *value = json_loads(text, 0, NULL);

    free(text);
    return value;
}

/* The file stands at the end of the header, which is where the tensors' offsets start. */
static json_t *read_notes(const rn_hook *hook, FILE *file, json_t *header)
{
    char name[NAME_MAX];
    json_int_t start, end;

    snprintf(name, sizeof name, "hook/%s/notes", hook->name);
    return json_unpack(header, "{s{s[II]}}", name, "data_offsets", &start, &end) == 0 &&
                   start >= 0 && end >= start && fseeko(file, start, SEEK_CUR) == 0
               ? read_json(file, (uint64_t)(end - start))
               : NULL;
}

static json_t *describe(const char *name, const json_t *progress, const json_t *notes)
{
    json_t *validation = json_object_get(notes, "validation");
    json_t *step = json_object_get(progress, "iter");

    const bool is_stale = json_object_get(progress, "measured_again");

    if (!is_stale && !json_equal(step, json_object_get(validation, "step")))
        return NULL;
    return json_pack("{so sO sO sO*}", "file", clipped_text(name, MAX_NAME), "step", step, "scores",
                     json_object_get(progress, "scores"), "validation",
                     is_stale ? NULL : validation);
}

json_t *read_model(const rn_hook *hook, const char *name)
{
    const path source = path_to(hook, name);
    FILE *file = fopen(source.text, "re");
    uint64_t size;

    if (!file)
        return NULL;
    json_t *header =
        fread(&size, sizeof size, 1, file) == 1 ? read_json(file, le64toh(size)) : NULL;
    const json_t *text =
        json_object_get(json_object_get(header, "__metadata__"), "runner.progress");
    json_t *progress = json_loads(json_string_value(text), 0, NULL);
    json_t *notes = read_notes(hook, file, header), *model = describe(name, progress, notes);

    json_decref(notes);
    json_decref(progress);
    json_decref(header);
    fclose(file);
    return model;
}
