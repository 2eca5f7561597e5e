/* What a label that is a number means: the class of that value, the class that it was in the
 * training list, or the class at that position. The folders of its files must not say otherwise. */
#include "classes.h"

#include "labels.h"
#include "words.h"

#include <stdlib.h>
#include <strings.h>

#define BY_FOLDER "set data.label_column = folder to go by the folders"
#define BY_NUMBER "data.verbatim_labels = yes to go by the numbers"
#define BY_HAND "put the labels right"

int32_t class_at(const class_index *index, const char *number)
{
    const int64_t position = is_number(number) ? strtoll(number, NULL, 10) : INT64_MAX;

    return position < index->names.count ? (int32_t)position : -1;
}

/* Ages and grades are names in their own right. */
static bool are_positions(rn_texts numbers)
{
    const int64_t first = numbers.count ? strtoll(numbers.items[0], NULL, 10) : 0;

    for (int64_t i = 0; i < numbers.count; i++)
        if (first > 1 || strtoll(numbers.items[i], NULL, 10) != first + i)
            return false;
    return numbers.count > 1;
}

rn_status name_numbers(const dataset *data, rn_texts *classes)
{
    const char **folders = NEW(data->pool, 2 * data->labels.count, const char *);
    char name[NAME_MAX + 1];
    class_index index;

    NEED(folders);
    if (!are_positions(*classes))
        return RN_OK;
    EACH(record, data->records) {
        const char **folder = &folders[record->label];

        name_folder_of(record->file, name);
        if (*folder ? !same(*folder, name) : !*name || *name == '.' || is_number(name))
            return RN_OK;
        NEED(*folder || (*folder = pool_format(data->pool, "%s", name)));
    }
    const char **names = folders + data->labels.count;

    for (int64_t i = 0; i < classes->count; i++) {
        const label *label = find_label(data, classes->items[i]);

        NEED(names[i] = normal_name(data->pool, folders[label - data->labels.items]));
    }
    /* The index refuses a folder that two numbers share. */
    if (index_classes(data->pool, (rn_texts){names, classes->count}, &index) == RN_OK) {
        tell(data->readers->listener, RN_INFO,
             "%s: each number has a folder of its own, whose name its class takes, so %s is '%s'; "
             "data.verbatim_labels = yes keeps the numbers",
             data->path, classes->items[0], names[0]);
        classes->items = names;
    }
    forget_reason();
    return RN_OK;
}

/* What the folders say of the numbers. */
typedef struct evidence {
    int32_t *classes;    /* by label: the class that its files' folder is named after, or -1 */
    int64_t numbers;     /* how many labels are numbers */
    int64_t folders;     /* how many classes their files were found in */
    bool is_complete;    /* every one of those files is in a class's folder */
    const record *stray; /* the first that keeps numbers and folders from pairing off */
} evidence;

static rn_status gather(const dataset *data, const class_index *index, evidence *self)
{
    bool *is_seen = NEW(data->pool, index->names.count, bool);
    char name[NAME_MAX + 1];

    NEED(is_seen && (self->classes = NEW(data->pool, data->labels.count, int32_t)));
    memset(self->classes, -1, data->labels.count * sizeof *self->classes);
    self->is_complete = true;
    EACH(record, data->records) {
        if (!is_number(data->labels.items[record->label].name))
            continue;
        name_folder_of(record->file, name);
        const int32_t class = data->is_list ? class_named(index, name) : -1;
        int32_t *paired = &self->classes[record->label];

        self->is_complete &= class >= 0;
        if (class < 0 || class == *paired)
            continue;
        if (!self->stray && (*paired >= 0 || is_seen[class]))
            self->stray = record;
        self->folders += !is_seen[class];
        is_seen[class] = true;
        *paired = class;
    }
    /* One folder for all numbers only happens to have a class's name. */
    if (self->folders == 1 && self->numbers > 1)
        *self = (evidence){.classes = self->classes, .numbers = self->numbers};
    return RN_OK;
}

static int32_t class_by_folder(const evidence *self, const dataset *data, const label *label)
{
    return self->folders && !self->stray ? self->classes[label - data->labels.items] : -1;
}

static rn_status conflict(const class_index *index, const label *label, int32_t by_number,
                          int32_t by_folder, const char *remedy)
{
    return fail(
        "%s: the label %s means the class '%s', but its files are in the folder of '%s': " BY_FOLDER
        ", or %s",
        label->place, label->name, index->names.items[by_number], index->names.items[by_folder],
        remedy);
}

static rn_status match_by_value(dataset *data, const class_index *index, const evidence *found)
{
    EACH(label, data->labels) {
        const int32_t folder = found->is_complete ? class_by_folder(found, data, label) : -1;

        if (folder >= 0 && label->class >= 0 && label->class != folder)
            return conflict(index, label, label->class, folder, BY_HAND);
        label->class = MAX(label->class, folder);
    }
    return RN_OK;
}

/* The first label whose folder is not that of the class at its position, counting from `first`. */
static const label *out_of_position(const dataset *data, const evidence *found, int first)
{
    EACH(label, data->labels) {
        const int32_t folder = class_by_folder(found, data, label);

        if (folder >= 0 && strtoll(label->name, NULL, 10) != folder + first)
            return label;
    }
    return NULL;
}

static int by_letters(const void *a, const void *b, void *names)
{
    const char *const *name = names;

    return strcasecmp(name[*(const int32_t *)a], name[*(const int32_t *)b]);
}

/* Classes that nobody put in order are in byte order, where a list such as UCF101's ignores case.
 */
static rn_status count_ignoring_case(const dataset *data, const class_index *index,
                                     const evidence *found, bool *fits)
{
    const rn_texts names = index->names;
    int32_t *order = NEW(data->pool, names.count, int32_t);

    NEED(order);
    *fits = false;
    for (int32_t i = 0; i < names.count; i++) {
        if (data->readers->settings->classes.count ||
            (i && strcmp(names.items[i - 1], names.items[i]) > 0))
            return RN_OK;
        order[i] = i;
    }
    qsort_r(order, (size_t)names.count, sizeof *order, by_letters, (void *)names.items);
    for (int first = 0; first <= 1 && !*fits; first++) {
        *fits = true;
        EACH(label, data->labels) {
            const int32_t folder = class_by_folder(found, data, label);
            const int64_t position = folder < 0 ? 0 : strtoll(label->name, NULL, 10) - first;

            *fits &= folder < 0 ||
                     (position >= 0 && position < names.count && order[position] == folder);
        }
    }
    return RN_OK;
}

/* Numbers that are all too large to be positions, such as ids, contradict nothing. */
static rn_status expect_folders_in_order(const dataset *data, const class_index *index,
                                         const evidence *found)
{
    bool fits = !out_of_position(data, found, 0) || !out_of_position(data, found, 1);

    if (!fits)
        TRY(count_ignoring_case(data, index, found, &fits));
    for (int first = 0; first <= 1 && !fits; first++)
        EACH(label, data->labels) {
            const int32_t folder = class_by_folder(found, data, label);
            const int64_t position = folder < 0 ? -1 : strtoll(label->name, NULL, 10) - first;

            if (position >= 0 && position < index->names.count && position != folder)
                return conflict(index, label, (int32_t)position, folder,
                                first ? BY_HAND : BY_NUMBER);
        }
    return RN_OK;
}

static rn_status expect_no_stray(const dataset *data, const evidence *found)
{
    if (!found->stray || data->readers->settings->classes.count)
        return RN_OK;
    return fail("%s: %s has the label %s, so the numbers and the folders disagree: " BY_FOLDER
                ", or data.classes to the classes in the numbers' order",
                data->path, found->stray->file, data->labels.items[found->stray->label].name);
}

/* Gives the numbers that the training list has the same classes, and counts the others. */
static rn_status match_as_trained(dataset *data, const class_index *index, const evidence *found,
                                  const dataset *trained, int64_t *others)
{
    EACH(label, data->labels) {
        const struct label *learnt = trained ? find_label(trained, label->name) : NULL;
        const int32_t folder = class_by_folder(found, data, label);

        if (!is_number(label->name))
            continue;
        label->class = learnt ? learnt->class : -1;
        *others += label->class < 0;
        /* check-data numbers unknown classes after the known. */
        if (label->class >= 0 && label->class < index->names.count && folder >= 0 &&
            folder != label->class)
            return conflict(index, label, label->class, folder, BY_NUMBER);
    }
    return *others < found->numbers ? expect_no_stray(data, found) : RN_OK;
}

/* Nothing but the order of the classes is left to go by, and data.classes alone vouches for it. */
static rn_status expect_positions(const dataset *data, const evidence *found, const label *label)
{
    if (data->readers->settings->classes.count)
        return RN_OK;
    TRY(expect_no_stray(data, found));
    EACH(other, data->labels)
        if (!is_number(other->name) || strtoll(other->name, NULL, 10) == 0)
            return RN_OK;
    if (found->folders || found->numbers == 1)
        return RN_OK;
    return fail("%s: no label is 0, so %s may count from 0 or from 1: write the classes' names, or "
                "set data.classes to the classes in order from 0",
                label->place, label->name);
}

static rn_status match_by_order(dataset *data, const class_index *index, const evidence *found,
                                const dataset *trained)
{
    const label *displaced = out_of_position(data, found, 0);
    bool goes_by_position = false;
    int64_t unmatched = 0;

    TRY(match_as_trained(data, index, found, trained, &unmatched));
    if (unmatched)
        TRY(expect_folders_in_order(data, index, found));
    EACH(label, data->labels) {
        if (!is_number(label->name) || label->class >= 0 ||
            (label->class = class_by_folder(found, data, label)) >= 0)
            continue;
        if (!displaced && (label->class = class_at(index, label->name)) >= 0 && !goes_by_position) {
            TRY(expect_positions(data, found, label));
            goes_by_position = true;
            tell(data->readers->listener, RN_INFO,
                 "%s: a number is the position of a class, so %s is '%s'", data->path, label->name,
                 index->names.items[label->class]);
        }
    }
    return RN_OK;
}

rn_status match_numbers(dataset *data, const class_index *index, const dataset *trained)
{
    bool by_value = index->numbers_are_names;
    evidence found = {0};

    EACH(label, data->labels) {
        found.numbers += is_number(label->name);
        by_value |= is_number(label->name) && label->class >= 0;
    }
    /* Numbers that a training list made classes owe nothing to the folders. */
    if (!found.numbers || (by_value && trained && trained->is_list))
        return RN_OK;
    TRY(gather(data, index, &found));
    return by_value ? match_by_value(data, index, &found)
                    : match_by_order(data, index, &found, trained == data ? NULL : trained);
}
