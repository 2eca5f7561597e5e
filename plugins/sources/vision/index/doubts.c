#include "doubts.h"

#include "core/base/files.h"
#include "formats.h"
#include "labels.h"
#include "targets.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { NO_SAMPLES = -1, DEEPEST = 4 };

/* How many folders lie between this one and its first sample. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST. */
static int depth_of_samples(const readers *readers, pool *pool, const char *folder, int depth)
{
    name_list names;

    if (!folder || depth > DEEPEST || !is_folder(folder) ||
        list_folder(pool, folder, &names) != RN_OK)
        return NO_SAMPLES;
    EACH(name, names) {
        const char *path = path_in(pool, folder, *name);
        const int found =
            is_litter(*name) ? NO_SAMPLES : depth_of_samples(readers, pool, path, depth + 1);

        if (found != NO_SAMPLES)
            return found;
        if (has_media_extension(readers, *name))
            return depth;
    }
    return NO_SAMPLES;
}

/* As day1 and day2 are, or 2024-01 and 2024-02. Classes are numbered 1 and 2, or class1. */
static bool are_series(name_list names)
{
    EACH(name, names)
        if (is_number(*name) || rank_as_label(*name) || !are_alike(*name, names.items[0]))
            return false;
    return names.count > 0;
}

static rn_status weigh_neighbours(contents *root, const location *location, pool *scratch)
{
    const char *train = path_in(scratch, root->folder, root->splits[RN_TRAIN]), *peer = NULL;
    const int depth = depth_of_samples(location->readers, scratch, train, 0);
    size_t peers = 0, splits = 0;
    contents inner;

    NEED(train);
    EACH(name, root->folders)
        if (split_mentioned(*name) != NO_SPLIT)
            splits++;
        else if (depth != NO_SAMPLES && !is_container(*name) &&
                 depth == depth_of_samples(location->readers, scratch,
                                           path_in(scratch, root->folder, *name), 0) &&
                 !peers++)
            peer = *name;
    if (!peers)
        return RN_OK;
    TRY(survey_folder(&inner, location, train));
    if (depth && peers < splits && !are_series(inner.folders))
        return fail("%s: '%s' holds samples as '%s' does, so these folders may be splits or "
                    "classes: name the classes in data.classes, or give each key its own folder",
                    root->folder, peer, root->splits[RN_TRAIN]);
    tell(location->readers->listener, RN_INFO,
         "%s: '%s' holds samples as '%s' does, so both are taken for classes", root->folder, peer,
         root->splits[RN_TRAIN]);
    root->is_root = false;
    memset(root->splits, 0, sizeof root->splits);
    return RN_OK;
}

/* Two folders that each have a "train" and a "test" may well have those for their classes. */
static rn_status expect_one_root(const contents *root, const location *location, pool *scratch)
{
    const data_settings *data = location->readers->settings;
    const char *twin = path_in(scratch, data->train, root->splits[RN_TRAIN]);
    const char *own = path_in(scratch, root->folder, root->splits[RN_TRAIN]);
    char one[PATH_MAX], other[PATH_MAX];

    NEED(twin && own);
    if (data->classes.count || !*data->train || !realpath(twin, one) || !realpath(own, other) ||
        same(one, other))
        return RN_OK;
    return fail("%s and %s each have a folder '%s', which may be a split or a class: name the "
                "classes in data.classes, or give each key its own folder",
                data->train, root->folder, root->splits[RN_TRAIN]);
}

rn_status tell_splits_from_classes(contents *root, const location *location)
{
    pool scratch = {0};
    rn_status status = RN_OK;

    if (root->splits[RN_TRAIN] && !location->classes.count)
        status = weigh_neighbours(root, location, &scratch);
    else if (root->splits[RN_TRAIN] && location->split == RN_VAL)
        status = expect_one_root(root, location, &scratch);
    pool_free(&scratch);
    return status;
}

/* A list may spell a path in another way than a walk through the folders does. */
typedef struct identity {
    uint64_t device, inode;
} identity;

static identity identity_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (identity){status.st_dev, status.st_ino} : (identity){0};
}

/* A row of a list. */
typedef struct listed_file {
    identity file; /* first, so that it can be sought by this alone */
    int64_t label;
} listed_file;

static int by_file(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(identity));
}

static int by_file_and_label(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(listed_file));
}

/* Every row, of whatever split. A list that cannot be read names no more than it got to. */
static void gather_listed(location list, const char *const parts[RN_SPLITS], dataset *listed)
{
    listener *listener = list.readers->listener;
    const struct listener kept = *listener;

    listener->hear = NULL;
    list.keeps_missing = true;
    for (int32_t split = 0; split < RN_SPLITS; split++)
        list.into[split] = listed;
    for (list.split = 0; list.split < RN_SPLITS; list.split++)
        if ((list.path = parts[list.split]) && index_list(&list) != RN_OK)
            forget_reason();
    *listener = kept;
}

typedef struct comparison {
    const contents *root;
    const location *location;
    dataset listed;
    listed_file *rows; /* of `listed`, sorted */
} comparison;

static const listed_file *find_row(const comparison *self, listed_file wanted,
                                   int (*compare)(const void *, const void *))
{
    return bsearch(&wanted, self->rows, self->listed.records.count, sizeof wanted, compare);
}

/* The label that is named as this folder is, unless the user has said where labels come from. */
static const label *namesake_of(const comparison *self, const char *folder)
{
    const location *location = self->location;

    return has_targets(location->readers) || location->label_pattern ||
                   *location->readers->settings->index.label_column
               ? NULL
               : find_label(&self->listed, folder);
}

#define EITHER_READING \
    ": give the list itself, such as %s, or set data.layout = literal to take each folder for a " \
    "class"

static rn_status compare_folder(const comparison *self, const char *name)
{
    const char *top = self->root->folder, *list = self->location->into[self->location->split]->path;
    const char *folder = path_in(self->listed.pool, top, name), *stray = NULL;
    const label *own = namesake_of(self, name), *given = NULL;
    dataset present = {.path = top, .readers = self->listed.readers, .pool = self->listed.pool};
    bool some_agree = false;

    NEED(folder);
    TRY(catalogue_files_under(&present, folder));
    EACH(record, present.records) {
        const listed_file expected = {identity_of(record->file),
                                      own ? own - self->listed.labels.items : 0};
        const listed_file *row = find_row(self, expected, by_file);

        if (!row)
            return fail("%s has lists beside its folders, and none of them names %s" EITHER_READING,
                        top, path_below(top, record->file), list);
        if (own && find_row(self, expected, by_file_and_label))
            some_agree = true;
        else if (own && !stray) {
            stray = record->file;
            given = &self->listed.labels.items[row->label];
        }
    }
    /* Folders that count from 1 may have labels that count from 0. */
    if (!stray || (is_number(name) && !some_agree))
        return RN_OK;
    return fail("%s has lists beside its folders, and they give %s the class '%s'" EITHER_READING,
                top, path_below(top, stray), given->name, list);
}

static rn_status compare_folders(comparison *self)
{
    const size_t count = self->listed.records.count;

    NEED(self->rows = NEW(self->listed.pool, count + 1, listed_file));
    for (size_t i = 0; i < count; i++) {
        const record *record = &self->listed.records.items[i];

        self->rows[i] = (listed_file){identity_of(record->file), record->label};
    }
    qsort(self->rows, count, sizeof *self->rows, by_file_and_label);
    EACH(name, self->root->folders)
        if (!is_container(*name))
            TRY(compare_folder(self, *name));
    return RN_OK;
}

rn_status expect_lists_to_agree(const contents *root, const location *location,
                                const char *const parts[RN_SPLITS])
{
    pool scratch = {0};
    comparison self = {
        root, location,
        .listed = {.path = root->folder, .readers = location->readers, .pool = &scratch}};
    size_t classes = 0;

    /* One folder holds the lists' files, and is no set of classes unless it is known as one. */
    EACH(name, root->folders)
        classes += is_known_class(location, *name) ? 2 : !is_for_lists(*name);
    if (classes < 2)
        return RN_OK;
    gather_listed(*location, parts, &self.listed);
    const rn_status status = compare_folders(&self);

    dataset_close(&self.listed);
    pool_free(&scratch);
    return status;
}
