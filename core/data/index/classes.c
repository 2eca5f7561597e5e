/* From the labels that data sets carry to the model's classes. */
#include "core/data/index/dataset.h"

#include "core/data/order.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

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

static int by_exact_name(const void *a, const void *b)
{
    return strcmp(((const named_number *)a)->name, ((const named_number *)b)->name);
}

static int by_name_in_any_case(const void *a, const void *b)
{
    const named_number *one = a, *other = b;
    const int order = strcasecmp(one->name, other->name);

    return order ? order : one->number - other->number;
}

static named_number *sort_names(pool *pool, rn_texts names, int order(const void *, const void *))
{
    named_number *sorted = NEW(pool, names.count, named_number);

    if (!sorted)
        return NULL;
    for (int32_t i = 0; i < names.count; i++)
        sorted[i] = (named_number){names.items[i], i};
    qsort(sorted, (size_t)names.count, sizeof *sorted, order);
    return sorted;
}

/* They stay two classes, as letters of an alphabet must, but it is more often a slip. */
static rn_status warn_of_twins(const dataset *data, rn_texts names)
{
    const named_number *sorted = sort_names(data->pool, names, by_name_in_any_case);

    NEED(sorted);
    for (const named_number *one = sorted + 1; one < sorted + names.count; one++)
        if (strcasecmp(one->name, one[-1].name) == 0)
            tell(&data->readers->config->listener, RN_WARNING,
                 "%s: '%s' and '%s' differ only in case, and are two classes",
                 data->labels.items[one->number].place, one->name, one[-1].name);
    return RN_OK;
}

rn_status classes_found(const dataset *data, rn_texts *classes)
{
    name_list names = {0};

    EACH(label, data->labels)
        APPEND(data->pool, names, label->name);
    *classes = texts_of(names);
    TRY(warn_of_twins(data, *classes));
    bool as_numbers = all_numbers(*classes);

    if (names.count)
        qsort_r(names.items, names.count, sizeof *names.items, by_name, &as_numbers);
    return RN_OK;
}

rn_status index_classes(pool *pool, rn_texts classes, class_index *index)
{
    named_number *sorted = sort_names(pool, classes, by_exact_name);

    NEED(sorted);
    *index = (class_index){sorted, classes.count, all_numbers(classes)};
    for (const named_number *one = sorted; one < sorted + classes.count; one++) {
        if (!is_utf8(one->name))
            return fail("the class name '%s' is not UTF-8", one->name);
        if (one > sorted && same(one->name, one[-1].name))
            return refuse("the class '%s' is named twice", one->name);
    }
    return RN_OK;
}

static const named_number *find_class(const class_index *index, const char *name)
{
    return bsearch(&(named_number){.name = name}, index->sorted, (size_t)index->count,
                   sizeof *index->sorted, by_exact_name);
}

int32_t class_of(const class_index *index, const dataset *data, const char *label)
{
    const named_number *named = data->set_reader ? NULL : find_class(index, label);
    const bool by_position = data->set_reader || (is_number(label) && !index->numbers_are_names);
    const int64_t position = by_position ? strtoll(label, NULL, 10) : INT64_MAX;

    return named ? named->number : position < index->count ? (int32_t)position : -1;
}

rn_status match_classes(dataset *data, rn_texts classes)
{
    int32_t *matches = NEW(data->pool, data->labels.count, int32_t), *next = matches;
    class_index index;

    NEED(matches);
    TRY(index_classes(data->pool, classes, &index));
    EACH(label, data->labels)
        if ((*next++ = class_of(&index, data, label->name)) < 0) {
            explain("%s: '%s' is not one of the model's %" PRId64 " classes", label->place,
                    label->name, classes.count);
            suggest(label->name, classes.items, (size_t)classes.count);
            return RN_FAILED;
        }
    EACH(record, data->records)
        record->label = matches[record->label];
    return RN_OK;
}

rn_status hold_out(dataset *train, dataset *val, int64_t classes, double part, int64_t seed)
{
    int64_t *sizes = NEW(train->pool, classes, int64_t), *seen = NEW(train->pool, classes, int64_t);
    size_t kept = 0;

    NEED(sizes && seen);
    *val = (dataset){.path = train->path,
                     .readers = train->readers,
                     .pool = train->pool,
                     .set_reader = train->set_reader,
                     .set = train->set};
    EACH(record, train->records)
        sizes[record->label]++;
    EACH(record, train->records) {
        const int64_t size = sizes[record->label];
        const int64_t wanted = MIN(size - 1, MAX(1, llround(part * (double)size)));
        const rn_random key = rn_random_for(seed, "holdout", record->label, 0);

        if (shuffled(key, seen[record->label]++, size) < wanted)
            APPEND(val->pool, val->records, *record);
        else
            train->records.items[kept++] = *record;
    }
    train->records.count = kept;
    if (!val->records.count)
        return refuse("data.holdout needs a class with two samples or more");
    NEED(val->reported = NEW(val->pool, val->records.count, reported));
    return RN_OK;
}
