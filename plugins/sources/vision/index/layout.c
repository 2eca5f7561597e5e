/* A folder as a data set was downloaded: classes, splits of classes, or files beside their lists.
 */
#include "contents.h"

#include "core/base/files.h"
#include "doubts.h"
#include "targets.h"

#define IF_CLASSES "; if these folders are the classes, name them in data.classes"

enum { MOST_WRAPPERS = 3 };

typedef struct layout {
    location *location;
    contents root;
    const char *parts[RN_SPLITS]; /* a list, or a folder of classes */
    bool present[RN_SPLITS], has_lists;
    dataset *routes[RN_SPLITS];
} layout;

static pool *pool_of(const layout *self)
{
    return self->location->readers->pool;
}

static rn_status survey_inner(const layout *self, const contents *outer, const char *name,
                              contents *inner)
{
    const char *path = path_in(pool_of(self), outer->folder, name);

    NEED(path);
    return survey_folder(inner, self->location, path);
}

/* Beside folders that could be classes, a list must earn its place, as train_log.csv does not. */
static bool goes_by_lists(const layout *self, const contents *folder)
{
    EACH(list, folder->lists)
        if (!folder->has_classes || (split_mentioned(last_component(*list)) != NO_SPLIT &&
                                     lists_samples(self->location, *list)))
            return true;
    return false;
}

/* An archive often unpacks into a folder that holds nothing but the root. */
static rn_status find_root(layout *self)
{
    contents inner;

    TRY(survey_folder(&self->root, self->location, self->location->path));
    inner = self->root;
    for (int depth = 0;
         depth < MOST_WRAPPERS && inner.folders.count == 1 && !inner.is_root && !inner.lists.count;
         depth++) {
        const contents outer = inner;

        if (survey_inner(self, &outer, outer.folders.items[0], &inner) != RN_OK)
            break;
        if (inner.is_root || (inner.folders.count && goes_by_lists(self, &inner)))
            self->root = inner;
    }
    return RN_OK;
}

/* What labels the files in a split's folder, if anything does. Intel's scenes, among others, are
 * in seg_train/seg_train. */
static rn_status look_inside(layout *self, int32_t split)
{
    contents outer = self->root, inner;
    const char *name = outer.splits[split];

    for (int depth = 0; depth < MOST_WRAPPERS; depth++, outer = inner) {
        if (survey_inner(self, &outer, name, &inner) != RN_OK) {
            /* It can say what is wrong if it turns out to be wanted. */
            NEED(self->parts[split] = path_in(pool_of(self), outer.folder, name));
            return RN_OK;
        }
        if (inner.folders.count != 1 || split_mentioned(inner.folders.items[0]) != split)
            break;
        name = inner.folders.items[0];
    }
    if (!inner.has_classes)
        TRY(choose_list(&inner, split, &self->parts[split]));
    if (!inner.has_classes && !self->parts[split])
        TRY(choose_list(&inner, NO_SPLIT, &self->parts[split]));
    if (!self->parts[split] &&
        (inner.has_classes || inner.folders.count > 1 || self->location->label_pattern))
        self->parts[split] = inner.folder;
    return RN_OK;
}

static rn_status find_parts(layout *self)
{
    const contents *root = &self->root;

    for (int32_t split = 0; split < RN_SPLITS; split++) {
        if (root->splits[split] && !has_plain_list(root, split))
            TRY(look_inside(self, split));
        if (!self->parts[split])
            TRY(choose_list(root, split, &self->parts[split]));
    }
    if (!self->parts[RN_TRAIN])
        TRY(choose_list(root, NO_SPLIT, &self->parts[RN_TRAIN]));
    for (int32_t split = 0; split < RN_SPLITS; split++) {
        self->present[split] = self->parts[split];
        self->has_lists |= self->parts[split] && !is_folder(self->parts[split]);
    }
    return RN_OK;
}

/* A training list may have a column that gives the splits that have no part of their own. */
static rn_status open_part(layout *self, int32_t split)
{
    location part = *self->location;
    dataset *data = self->routes[split];
    const bool is_own = data == part.into[part.split];

    data->path = part.path = self->parts[split];
    part.split = split == RN_TRAIN ? part.split : split;
    for (int32_t other = 0; other < RN_SPLITS; other++)
        part.into[other] = is_own && !self->present[other] ? part.into[other] : NULL;
    part.into[part.split] = data;
    const rn_status status =
        is_folder(part.path) ? index_labelled_folder(&part, data) : index_list(&part);

    if (status == RN_OK)
        settle_task(part.readers, RN_SINGLE_LABEL);
    if (status == RN_OK || !part.is_unlabelled || is_own)
        return status;
    dataset_close(data);
    self->present[split] = false;
    return RN_OK;
}

static rn_status omit_the_rest(const layout *self, name_list names, const char *why)
{
    const contents *root = &self->root;

    EACH(name, names) {
        const char *path = path_in(pool_of(self), root->folder, *name);

        NEED(path);
        if (*name != root->splits[RN_TRAIN] && *name != root->splits[RN_VAL] &&
            *name != root->splits[RN_TEST])
            TRY(dataset_omit(self->location->into[self->location->split], path, why));
    }
    return RN_OK;
}

static rn_status tell_what_was_taken(const layout *self)
{
    const readers *readers = self->location->readers;
    draft line;

    NEED(draft_open(&line));
    for (int32_t split = 0, written = 0; split < RN_SPLITS; split++) {
        const char *name = self->parts[split] ? path_below(self->root.folder, self->parts[split])
                                              : self->root.splits[split];

        if (name)
            fprintf(line.out, "%s%s is '%s'%s", written++ ? ", " : "", split_names[split], name,
                    !self->present[split] ? " (unlabelled)"
                    : self->routes[split] ? ""
                                          : " (not used)");
    }
    const char *text = draft_close(&line, pool_of(self));

    NEED(text);
    tell(readers->listener, RN_INFO, "%s: of its splits, %s", self->root.folder, text);
    return RN_OK;
}

static rn_status open_parts(layout *self)
{
    const contents *root = &self->root;

    if (root->is_root && root->is_crowded)
        return fail("%s has folders of splits among many others: give one of them" IF_CLASSES,
                    root->folder);
    if (self->location->split == RN_TRAIN && root->splits[RN_TRAIN] && !self->present[RN_TRAIN])
        return fail(
            "%s/%s has no folder for each class, and no list of labels is beside it" OR_BY_NAME
                IF_CLASSES,
            root->folder, root->splits[RN_TRAIN]);
    if (self->location->split == RN_TRAIN && !root->is_root && root->has_classes &&
        !self->present[RN_TRAIN])
        return fail("%s sets samples aside, and no list names those for training: give such a "
                    "list, or set data.layout = literal to train on them all",
                    self->parts[self->present[RN_TEST] ? RN_TEST : RN_VAL]);
    TRY(route_splits(self->location, self->present, self->routes, IF_CLASSES));
    for (int32_t split = 0; split < RN_SPLITS; split++)
        if (self->routes[split])
            TRY(open_part(self, split));
    if (!root->is_root && root->has_classes)
        TRY(expect_lists_to_agree(root, self->location, self->parts));
    if (!self->has_lists) {
        TRY(omit_the_rest(self, root->folders, "it is not the folder of a split"));
        TRY(omit_the_rest(self, root->media, "it is in no split's folder"));
    }
    return root->is_root || self->parts[RN_VAL] || self->parts[RN_TEST] ? tell_what_was_taken(self)
                                                                        : RN_OK;
}

rn_status index_folder(location *location)
{
    layout self = {.location = location};

    if (!location->is_literal) {
        TRY(find_root(&self));
        if (self.root.is_root || goes_by_lists(&self, &self.root))
            TRY(find_parts(&self));
        if (self.root.is_root && !self.has_lists && !location->label_pattern)
            TRY(tell_splits_from_classes(&self.root, location));
    }
    if (self.root.is_root || self.has_lists)
        return open_parts(&self);
    EACH(list, self.root.lists)
        if (!location->label_pattern && split_mentioned(last_component(*list)) == NO_SPLIT) {
            tell(location->readers->listener, RN_WARNING,
                 "%s: its subfolders are taken for the classes; to take labels from %s, give that",
                 location->path, *list);
            break;
        }
    return index_labelled_folder(location, location->into[location->split]);
}
