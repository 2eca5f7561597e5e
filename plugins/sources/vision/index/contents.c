#include "contents.h"

#include "core/base/files.h"
#include "formats.h"
#include "list_text.h"

/* Among more than these, "bullet_train" and "test_tube" are classes too. */
enum { MOST_OTHER_FOLDERS = 4 };

static bool is_list_name(const char *name)
{
    if (has_word(name, "submission, readme, predictions, results"))
        return false;
    return has_extension_in(name, "csv, tsv, jsonl") ||
           (has_extension_in(name, "txt, lst, list") &&
            (split_mentioned(name) != NO_SPLIT || has_word(name, "annotations")));
}

static rn_status add_list(contents *self, pool *pool, const char *folder, const char *name)
{
    if (is_list_name(name)) {
        APPEND(pool, self->lists, path_in(pool, folder, name));
        NEED(LAST(self->lists));
    }
    return RN_OK;
}

static rn_status add_subfolder(contents *self, pool *pool, const char *name, const char *path)
{
    name_list inner;

    APPEND(pool, self->folders, name);
    self->has_classes |= !is_container(name);
    if (is_for_lists(name) && list_folder(pool, path, &inner) == RN_OK)
        EACH(file, inner)
            TRY(add_list(self, pool, path, *file));
    return RN_OK;
}

/* A name that is just the split's wins over one that mentions it, as "train" over "train_masks". */
static void find_split_folder(contents *self, const location *location, int32_t split,
                              const char **rival)
{
    int best = 0;

    EACH(name, self->folders) {
        const int rank = split_mentioned(*name) != split || is_known_class(location, *name) ? 0
                         : split_called(*name) == split                                     ? 3
                         : is_container(*name) && !is_for_lists(*name)                      ? 2
                                                                                            : 1;

        if (rank > best) {
            self->splits[split] = *name;
            *rival = NULL;
        } else if (rank && rank == best)
            *rival = *name;
        best = MAX(best, rank);
    }
}

static rn_status find_splits(contents *self, const location *location)
{
    const char *rivals[RN_SPLITS] = {0};
    size_t found = 0, plain = 0;

    for (int32_t split = 0; split < RN_SPLITS; split++) {
        find_split_folder(self, location, split, &rivals[split]);
        found += self->splits[split] != NULL;
        plain += self->splits[split] && split_called(self->splits[split]) == split;
    }
    const size_t others = self->folders.count - found;

    self->is_root = self->splits[RN_TRAIN] && found > 1 ? others <= MOST_OTHER_FOLDERS || plain > 1
                                                        : plain && plain == self->folders.count;
    self->is_crowded = others > MOST_OTHER_FOLDERS;
    for (int32_t split = 0; split < RN_SPLITS; split++)
        if (self->is_root && rivals[split] && split != RN_TEST)
            return fail("%s has both %s and %s: give one of them as data.%s, or if they are "
                        "classes, name them in data.classes",
                        self->folder, self->splits[split], rivals[split], split_names[split]);
        else if (!self->is_root || rivals[split])
            self->splits[split] = NULL;
    return RN_OK;
}

rn_status survey_folder(contents *self, const location *location, const char *folder)
{
    pool *pool = location->readers->pool;
    char path[PATH_MAX];
    name_list names;

    *self = (contents){.folder = folder};
    TRY(list_folder(pool, folder, &names));
    EACH(name, names) {
        snprintf(path, sizeof path, "%s/%s", folder, *name);
        if (is_litter(*name))
            continue;
        if (is_folder(path))
            TRY(add_subfolder(self, pool, *name, path));
        else if (has_media_extension(location->readers, *name))
            APPEND(pool, self->media, *name);
        else
            TRY(add_list(self, pool, folder, *name));
    }
    return find_splits(self, location);
}

static int rank_list(const char *path, int32_t split)
{
    const char *name = last_component(path);
    char stem[NAME_MAX + 1];

    if (is_hmdb_list(path))
        return split == NO_SPLIT && has_suffix(name, "1.txt");
    if (split_mentioned(name) != split)
        return 0;
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name, "."), name);
    return split_called(stem) != NO_SPLIT                                     ? 3
           : has_word(stem, "labels, metadata, annotations, solution, truth") ? 2
                                                                              : 1;
}

bool has_plain_list(const contents *self, int32_t split)
{
    EACH(path, self->lists)
        if (rank_list(*path, split) > 1)
            return true;
    return false;
}

rn_status choose_list(const contents *self, int32_t split, const char **list)
{
    const char *rival = NULL;
    int best = 0;

    *list = NULL;
    EACH(path, self->lists) {
        const int rank = rank_list(*path, split);

        if (rank > best) {
            *list = *path;
            rival = NULL;
        } else if (rank && rank == best && !rival && !is_hmdb_list(*path))
            rival = *path;
        best = MAX(best, rank);
    }
    if (!rival)
        return RN_OK;
    return fail("%s and %s could both be the list%s%s: in place of %s, give each key its own list",
                *list, rival, split == NO_SPLIT ? "" : " for data.",
                split == NO_SPLIT ? "" : split_names[split], self->folder);
}
