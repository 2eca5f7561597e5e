#include "folder.h"

#include "text.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* There is no fsync: a file that a power cut spoils is made again from the checkpoint. */
int replace_file(const char *path, file_writer *put, const void *content)
{
    char partial[PATH_MAX + sizeof PARTIAL_SUFFIX];
    struct stat old;

    snprintf(partial, sizeof partial, "%s" PARTIAL_SUFFIX, path);
    FILE *file = fopen(partial, "we");

    if (!file)
        return errno;
    /* It shows the user's data, so it stays as private as they have made it. */
    if (stat(path, &old) == 0) {
        const bool keeps_group = fchown(fileno(file), (uid_t)-1, old.st_gid) == 0;

        (void)fchmod(fileno(file), old.st_mode & (S_IRWXU | S_IRWXO | (keeps_group ? S_IRWXG : 0)));
    }
    const bool is_whole = put(file, content);

    if (fclose(file) == 0 && is_whole && rename(partial, path) == 0)
        return 0;
    const int error = errno;

    unlink(partial);
    return error;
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

tensor_file open_tensor_file(const rn_hook *hook, const char *name)
{
    const path source = path_to(hook, name);
    tensor_file file = {.stream = fopen(source.text, "re")};
    uint64_t size;

    if (!file.stream || fread(&size, sizeof size, 1, file.stream) != 1)
        return file;
    file.header = read_json(file.stream, le64toh(size));
    file.data_start = ftello(file.stream);
    const json_t *metadata = json_object_get(file.header, "__metadata__");
    const json_t *progress = json_object_get(metadata, "runner.progress");

    file.facts = json_loads(
        json_string_value(progress ? progress : json_object_get(metadata, "runner.model")), 0,
        NULL);
    return file;
}

void close_tensor_file(tensor_file *self)
{
    json_decref(self->facts);
    json_decref(self->header);
    if (self->stream)
        fclose(self->stream);
}

int64_t seek_tensor(const tensor_file *self, const char *name)
{
    json_int_t start, end;

    return json_unpack(self->header, "{s{s[II]}}", name, "data_offsets", &start, &end) == 0 &&
                   start >= 0 && end >= start && end <= INT64_MAX - self->data_start &&
                   fseeko(self->stream, self->data_start + start, SEEK_SET) == 0
               ? end - start
               : -1;
}

static json_t *read_notes(const rn_hook *hook, const tensor_file *file)
{
    char name[NAME_MAX];

    snprintf(name, sizeof name, "hook/%s/notes", hook->name);
    const int64_t size = seek_tensor(file, name);

    return size < 0 ? NULL : read_json(file->stream, (uint64_t)size);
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
    tensor_file file = open_tensor_file(hook, name);
    json_t *notes = read_notes(hook, &file), *model = describe(name, file.facts, notes);

    json_decref(notes);
    close_tensor_file(&file);
    return model;
}

bool has_shipped(const rn_hook *hook, int64_t step)
{
    tensor_file file = open_tensor_file(hook, MODEL_FILE);
    const json_t *ended = json_object_get(file.facts, "run_ended_at");
    const bool has = ended && json_integer_value(ended) == step;

    close_tensor_file(&file);
    return has;
}
