/* One folder of files whose names start with their class, such as cat.17.jpg. */
#include <runner/dataset.h>

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *separator;
} state;

typedef struct {
    struct dirent **files;
    int count;
} listing;

static const rn_option options[] = {
    RN_TEXT(state, separator, ".", "The class ends at the first of these characters."),
    RN_OPTIONS_END,
};

static int is_visible(const struct dirent *file)
{
    return file->d_name[0] != '.';
}

static int by_name(const struct dirent **one, const struct dirent **other)
{
    return strcmp((*one)->d_name, (*other)->d_name);
}

static rn_status open_set(rn_instance *dataset, rn_dataset *set)
{
    const state *self = rn_state(dataset);
    listing *list = set->handle = calloc(1, sizeof *list);

    if (!list || (list->count = scandir(set->path, &list->files, is_visible, by_name)) < 0)
        return rn_refuse(dataset, "cannot list %s: %s", set->path, strerror(errno));
    for (int i = 0; i < list->count; i++) {
        const char *name = list->files[i]->d_name;
        char label[sizeof list->files[i]->d_name];

        snprintf(label, sizeof label, "%.*s", (int)strcspn(name, self->separator), name);
        RN_TRY(rn_add_sample(set, name, label));
    }
    return RN_OK;
}

static rn_status read_sample(rn_instance *dataset, const rn_dataset *set, int64_t sample,
                             rn_dataset_bytes *bytes)
{
    const listing *list = set->handle;
    char path[8192];
    struct stat facts;
    uint8_t *room;

    snprintf(path, sizeof path, "%s/%s", set->path, list->files[sample]->d_name);
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return rn_fail(dataset, "%s is not a file", path);
    RN_TRY(bytes->make(bytes, (uint64_t)facts.st_size, &room));
    FILE *file = fopen(path, "rb");
    const bool is_whole =
        file && fread(room, 1, (size_t)facts.st_size, file) == (size_t)facts.st_size;

    if (file)
        fclose(file);
    return is_whole ? RN_OK : rn_fail(dataset, "cannot read %s", path);
}

static void close_set(rn_instance *dataset, rn_dataset *set)
{
    listing *list = set->handle;

    (void)dataset;
    for (int i = 0; list && i < list->count; i++)
        free(list->files[i]);
    free(list ? list->files : NULL);
    free(list);
}

RN_DATASET(THE_NAME, sizeof(state),
           .summary = "A folder of files that are named for their classes.", .options = options,
           .open = open_set, .read = read_sample, .close = close_set);
