#include "classes.h"

#include "labels.h"
#include "targets.h"
#include "words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <utf8proc.h>

static bool all_numbers(rn_texts names)
{
    EACH(name, names)
        if (!is_number(*name))
            return false;
    return true;
}

rn_status numbered_classes(pool *pool, int64_t count, rn_texts *classes)
{
    if (count < 1 || count > MAX_CLASSES)
        return refuse("expected from 1 to %d classes, not %" PRId64, MAX_CLASSES, count);
    typedef char digits[24];
    const char **names = NEW(pool, count, const char *);
    digits *texts = NEW(pool, count, digits);

    NEED(names && texts);
    for (int64_t i = 0; i < count; i++) {
        snprintf(texts[i], sizeof texts[i], "%" PRId64, i);
        names[i] = texts[i];
    }
    *classes = (rn_texts){names, count};
    return RN_OK;
}

static int by_name(const void *a, const void *b, void *as_numbers)
{
    const char *one = *(const char *const *)a, *other = *(const char *const *)b;

    return *(bool *)as_numbers ? strverscmp(one, other) : strcmp(one, other);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const named_number *)a)->key, ((const named_number *)b)->key);
}

static int by_key_and_name(const void *a, const void *b)
{
    const int comparison = by_key(a, b);

    return comparison ? comparison
                      : strcmp(((const named_number *)a)->name, ((const named_number *)b)->name);
}

static const char *key_for_matching(pool *pool, const char *name)
{
    return is_number(name) ? name + MIN(strspn(name, "0"), strlen(name) - 1)
                           : normal_name(pool, name);
}

static const char *key_for_slips(pool *pool, const char *name)
{
    if (is_number(name) || !is_utf8(name))
        return key_for_matching(pool, name);
    char *folded = (char *)utf8proc_NFKC_Casefold((const uint8_t *)name);
    const char *key =
        folded ? pool_copy(pool, folded, strlen(folded) - has_suffix(folded, ".")) : NULL;

    free(folded);
    return key;
}

static rn_status sort_names(pool *pool, rn_texts names,
                            const char *key_for(struct pool *, const char *), named_number **sorted)
{
    NEED(*sorted = NEW(pool, names.count, named_number));
    for (int32_t i = 0; i < names.count; i++) {
        (*sorted)[i] = (named_number){key_for(pool, names.items[i]), names.items[i], i};
        NEED((*sorted)[i].key);
    }
    qsort(*sorted, (size_t)names.count, sizeof **sorted, by_key_and_name);
    return RN_OK;
}

/* They stay two classes, as letters of an alphabet must, but it is more often a slip. */
static rn_status warn_of_twins(const dataset *data, rn_texts names)
{
    named_number *sorted;

    TRY(sort_names(data->pool, names, key_for_slips, &sorted));
    for (const named_number *one = sorted + 1; one < sorted + names.count; one++)
        if (by_key(one, one - 1) == 0) {
            const label *later = &data->labels.items[MAX(one->number, one[-1].number)];

            tell(data->readers->listener, RN_WARNING,
                 "%s: '%s' and '%s' differ only in case or form, and are two classes", later->place,
                 later->name, names.items[MIN(one->number, one[-1].number)]);
        }
    return RN_OK;
}

rn_status classes_found(const dataset *data, rn_texts *classes)
{
    const bool interprets = data->is_list && !data->is_verbatim && data->task == RN_SINGLE_LABEL;
    name_list names = {0};

    if (interprets)
        TRY(expect_single_labels(data));
    EACH(label, data->labels)
        APPEND(data->pool, names, label->name);
    *classes = texts_of(names);
    if (data->task == RN_REGRESSION)
        return RN_OK;
    if (data->task == RN_MULTI_LABEL && !names.count)
        return fail("%s: no sample has a tag", data->path);
    TRY(warn_of_twins(data, *classes));
    bool as_numbers = all_numbers(*classes);

    if (names.count)
        qsort_r(names.items, names.count, sizeof *names.items, by_name, &as_numbers);
    return interprets && as_numbers ? name_numbers(data, classes) : RN_OK;
}

rn_status index_classes(pool *pool, rn_texts classes, class_index *index)
{
    *index = (class_index){.names = classes, .numbers_are_names = all_numbers(classes)};
    TRY(sort_names(pool, classes, key_for_matching, &index->sorted));
    for (const named_number *one = index->sorted; one < index->sorted + classes.count; one++) {
        if (!is_utf8(one->name))
            return fail("the class name '%s' is not UTF-8", one->name);
        if (one > index->sorted && same(one->name, one[-1].name))
            return refuse("the class '%s' is named twice", one->name);
    }
    return RN_OK;
}

static int32_t find_class(const class_index *index, const char *name, bool exactly)
{
    const size_t count = (size_t)index->names.count;
    pool scratch = {0};
    const named_number wanted = {.key = key_for_matching(&scratch, name), .name = name};
    const named_number *found =
        wanted.key ? bsearch(&wanted, index->sorted, count, sizeof wanted, by_key_and_name) : NULL;

    if (!found && wanted.key && !exactly)
        found = bsearch(&wanted, index->sorted, count, sizeof wanted, by_key);
    pool_free(&scratch);
    return found ? found->number : -1;
}

int32_t class_named(const class_index *index, const char *name)
{
    return find_class(index, name, false);
}

rn_status match_labels(dataset *data, const class_index *index, const dataset *trained)
{
    if (data->task == RN_REGRESSION) {
        TRY(match_columns(data, index));
        return expect_same_units(data, trained);
    }
    if (data->task == RN_MULTI_LABEL) {
        match_tags(data, index);
        return RN_OK;
    }
    EACH(label, data->labels) {
        label->class = data->set_reader ? -1 : find_class(index, label->name, data->is_verbatim);
        if (label->class < 0 &&
            (data->set_reader || (data->is_verbatim && !index->numbers_are_names)))
            label->class = class_at(index, label->name);
    }
    return data->is_verbatim || data->set_reader ? RN_OK : match_numbers(data, index, trained);
}

rn_status match_classes(dataset *data, const class_index *index, const dataset *trained)
{
    TRY(match_labels(data, index, trained));
    EACH(label, data->labels)
        if (label->class < 0) {
            explain("%s: '%s' is not one of the model's %" PRId64 " %s", label->place, label->name,
                    index->names.count, data->task == RN_MULTI_LABEL ? "tags" : "classes");
            suggest(label->name, index->names.items, (size_t)index->names.count);
            if (data->task == RN_SINGLE_LABEL && strpbrk(label->name, "|;"))
                explain_further("; a sample has several only with data.task = multi_label");
            if (data->task == RN_MULTI_LABEL && strpbrk(label->name, "|;,+&/ "))
                explain_further("; data.tag_separator says what sets tags apart");
            return RN_FAILED;
        }
    return apply_classes(data);
}

rn_status apply_classes(dataset *data)
{
    if (data->task != RN_SINGLE_LABEL)
        return renumber_targets(data);
    EACH(record, data->records)
        record->label = data->labels.items[record->label].class;
    return RN_OK;
}
