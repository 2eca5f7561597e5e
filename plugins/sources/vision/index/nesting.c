#include "nesting.h"

#include "copies.h"
#include "core/base/files.h"
#include "labels.h"

#include <ctype.h>
#include <stdlib.h>

#define IF_CLASSES \
    "; if these folders are the classes, name them in data.classes or set data.layout = literal"

/* A subfolder of a class's folder, with samples in it. */
typedef struct branch {
    const char *name;
    const char *kind; /* the name's letters, so that 2023 and 2024, or day1 and day2, are alike */
    int32_t label;
} branch;

typedef struct nesting {
    const dataset *data;
    const char *top;
    VECTOR(branch) branches;
    bool has_own_samples; /* directly in some class's folder */
} nesting;

static const char *letters_of(pool *pool, const char *name)
{
    char *letters = NEW(pool, strlen(name) + 1, char);

    for (char *end = letters; end && *name; name++)
        if (!isascii(*name) || isalpha(*name))
            *end++ = *name;
    return letters;
}

static rn_status find_branches(nesting *self, pool *pool)
{
    char name[NAME_MAX + 1];

    EACH(record, self->data->records) {
        const char *below = strchr(path_below(self->top, record->file), '/') + 1;
        const char *end = strchr(below, '/');

        self->has_own_samples |= !end;
        if (!end)
            continue;
        snprintf(name, sizeof name, "%.*s", (int)(end - below), below);
        if (self->branches.count && LAST(self->branches).label == record->label &&
            same(LAST(self->branches).name, name))
            continue;
        APPEND(pool, self->branches,
               (branch){pool_format(pool, "%s", name), letters_of(pool, name), record->label});
        NEED(LAST(self->branches).name && LAST(self->branches).kind);
    }
    return RN_OK;
}

static const label *class_of(const nesting *self, const branch *branch)
{
    return &self->data->labels.items[branch->label];
}

static rn_status expect_no_inner_set(const nesting *self)
{
    size_t others = 0;

    EACH(one, self->branches) {
        const label *namesake = *one->kind ? find_label(self->data, one->name) : NULL;

        if (one > self->branches.items && one->label != one[-1].label)
            others = 0;
        others += namesake && namesake != class_of(self, one);
        if (others > 1 && others == self->data->labels.count - 1)
            return fail("%s has a folder for each of the other classes, as a second data set "
                        "would: give that, or move it away" IF_CLASSES,
                        class_of(self, one)->place);
    }
    return RN_OK;
}

static rn_status expect_no_initials(const nesting *self)
{
    EACH(one, self->branches) {
        const char *initial = class_of(self, one)->name;
        const bool repeats = one > self->branches.items && same(one->kind, one[-1].kind);

        if (initial[1] || !islower((uint8_t)*initial) || *one->name != *initial ||
            !isalpha((uint8_t)one->name[1]) || repeats)
            return RN_OK;
    }
    return fail("%s sorts folders by their first letter, as in %s/%s: to take those for the "
                "classes, set data.label_pattern = ^./(.*)/" IF_CLASSES,
                self->top, class_of(self, self->branches.items)->name, self->branches.items->name);
}

static rn_status expect_no_splits_inside(const nesting *self)
{
    EACH(one, self->branches)
        if (split_mentioned(one->name) == NO_SPLIT)
            return RN_OK;
    EACH(one, self->branches)
        if (split_mentioned(one->name) != split_mentioned(self->branches.items->name))
            return fail("each class of %s has its own splits, such as %s/%s, and all would be "
                        "trained on: put the splits on top, as in train/%s, or give a list. To "
                        "take them all, name the classes in data.classes",
                        self->top, class_of(self, one)->name, one->name, class_of(self, one)->name);
    return RN_OK;
}

static int by_kind_and_label(const void *a, const void *b)
{
    const branch *one = a, *other = b;
    const int comparison = strcmp(one->kind, other->kind);

    return comparison ? comparison : one->label - other->label;
}

static bool are_named_as_versions(const dataset *data)
{
    size_t named = 0;

    EACH(label, data->labels)
        named += has_word(
            label->name,
            "color, colour, rgb, gray, grey, grayscale, greyscale, segmented, original, originals, "
            "raw, augmented, augmentation, resized, cropped, processed, preprocessed");
    return 2 * named > data->labels.count;
}

/* Whether each file of the first folder has a namesake at the same place in every other, and not by
 * chance. A camera counts IMG_1, IMG_2 for each class anew, so such names tell only if the files
 * are copies too. */
static bool repeat_their_files(const dataset *data)
{
    const label *first = data->labels.items;
    const char *sample = NULL;
    bool are_counted = true;
    char twin[PATH_MAX];

    EACH(record, data->records)
        for (size_t other = 1; record->label == 0 && other < data->labels.count; other++) {
            const char *inner = after_prefix(record->file, first->place);

            if (!inner)
                return false;
            snprintf(twin, sizeof twin, "%s%s", first[other].place, inner);
            if (!is_taken(twin))
                return false;
            are_counted &= !sample || are_alike(last_component(sample), last_component(twin));
            sample = record->file;
        }
    return sample && (!are_counted || are_copies(data->readers, sample, twin));
}

static rn_status expect_no_versions(nesting *self)
{
    const branch *shared[2] = {0};
    size_t kinds = 0, common = 0, holders = 0;

    qsort(self->branches.items, self->branches.count, sizeof(branch), by_kind_and_label);
    EACH(one, self->branches) {
        const bool is_new = one == self->branches.items || !same(one->kind, one[-1].kind);

        if (!is_new && one->label == one[-1].label)
            continue;
        kinds += is_new;
        holders = is_new ? 1 : holders + 1;
        if (holders == self->data->labels.count && common++ < COUNT(shared))
            shared[common - 1] = one;
    }
    if (common < COUNT(shared) || 2 * common <= kinds)
        return RN_OK;
    if (!are_named_as_versions(self->data) &&
        (common <= self->data->labels.count || !repeat_their_files(self->data)))
        return RN_OK;
    return fail("the folders of %s look like versions of one set, each with subfolders such as "
                "'%s' and '%s': give one version, such as %s" IF_CLASSES,
                self->top, shared[0]->name, shared[1]->name, self->data->labels.items->place);
}

static rn_status examine(nesting *self, pool *scratch)
{
    TRY(find_branches(self, scratch));
    TRY(expect_no_inner_set(self));
    if (self->has_own_samples || !self->branches.count)
        return RN_OK;
    TRY(expect_no_initials(self));
    TRY(expect_no_splits_inside(self));
    return expect_no_versions(self);
}

rn_status expect_classes_on_top(const location *location, const dataset *data)
{
    nesting self = {.data = data, .top = location->path};
    pool scratch = {0};
    size_t known = 0;

    EACH(class, location->classes)
        known += find_label(data, *class) != NULL;
    if (data->labels.count < 2 || known >= data->labels.count)
        return RN_OK;
    const rn_status status = examine(&self, &scratch);

    pool_free(&scratch);
    return status;
}

/* The name of the folder above a file's own; empty if it says nothing of what the file shows. */
static void name_parent(const char *file, char name[NAME_MAX + 1])
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s", (int)(last_component(file) - file), file);
    name_folder_of(folder, name);
    if (is_container(name) || split_mentioned(name) != NO_SPLIT)
        *name = '\0';
}

rn_status expect_one_folder_each(const dataset *data)
{
    const char **firsts = NEW(data->pool, data->labels.count, const char *);
    char one[NAME_MAX + 1], other[NAME_MAX + 1];

    NEED(firsts);
    EACH(record, data->records) {
        const char *file = record->file, **first = &firsts[record->label];

        *first = *first ? *first : file;
        if (strncmp(*first, file, (size_t)(last_component(file) - file)) == 0)
            continue;
        name_parent(*first, one);
        name_parent(file, other);
        if (!same(one, other))
            return fail("%s: %s and %s are in different folders called '%s': set "
                        "data.label_pattern to the part of a path that is its class, such as "
                        "(.*)/ for all its folders, or data.label_column = folder if they are "
                        "one class",
                        data->path, *first, file, data->labels.items[record->label].name);
    }
    return RN_OK;
}
