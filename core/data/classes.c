/* From the labels that data sets carry to the model's classes. */
#include "core/data/dataset.h"

#include "core/data/order.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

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

/* They stay two classes, as letters of an alphabet must, but it is more often a slip. */
static void warn_of_twins(const dataset *data)
{
    json_t *seen = json_object();

    EACH(label, data->labels) {
        char folded[256];

        snprintf(folded, sizeof folded, "%s", label->name);
        const char *twin = json_string_value(json_object_get(seen, lowercase(folded)));

        if (twin)
            tell(&data->readers->config->listener, RN_WARNING,
                 "%s: '%s' and '%s' differ only in case, and are two classes", label->place,
                 label->name, twin);
        json_object_set_new_nocheck(seen, folded, json_string_nocheck(label->name));
    }
    json_decref(seen);
}

rn_status classes_found(const dataset *data, rn_texts *classes)
{
    name_list names = {0};

    warn_of_twins(data);
    EACH(label, data->labels)
        APPEND(data->pool, names, label->name);
    *classes = texts_of(names);
    bool as_numbers = all_numbers(*classes);

    if (names.count)
        qsort_r(names.items, names.count, sizeof *names.items, by_name, &as_numbers);
    return RN_OK;
}

rn_status index_classes(rn_texts classes, class_index *index)
{
    json_t *numbers = json_object();

    *index = (class_index){numbers, classes.count, all_numbers(classes)};
    NEED(numbers);
    for (int64_t i = 0; i < classes.count; i++) {
        if (!is_utf8(classes.items[i]))
            return fail("the class name '%s' is not UTF-8", classes.items[i]);
        if (json_object_get(numbers, classes.items[i]))
            return refuse("the class '%s' is named twice", classes.items[i]);
        NEED(json_object_set_new_nocheck(numbers, classes.items[i], json_integer(i)) == 0);
    }
    return RN_OK;
}

int32_t class_of(const class_index *index, const dataset *data, const char *label)
{
    const json_t *named = data->set_reader ? NULL : json_object_get(index->numbers, label);
    const bool by_position = data->set_reader || (is_number(label) && !index->numbers_are_names);
    const int64_t position = by_position ? strtoll(label, NULL, 10) : INT64_MAX;

    return (int32_t)(named ? json_integer_value(named) : position < index->count ? position : -1);
}

static rn_status match_labels(dataset *data, rn_texts classes, const class_index *index)
{
    int32_t *matches = NEW(data->pool, data->labels.count, int32_t), *next = matches;

    NEED(matches);
    EACH(label, data->labels)
        if ((*next++ = class_of(index, data, label->name)) < 0) {
            explain("%s: '%s' is not one of the model's %" PRId64 " classes", label->place,
                    label->name, classes.count);
            suggest(label->name, classes.items, (size_t)classes.count);
            return RN_FAILED;
        }
    EACH(record, data->records)
        record->label = matches[record->label];
    return RN_OK;
}

rn_status match_classes(dataset *data, rn_texts classes)
{
    class_index index;
    rn_status status = index_classes(classes, &index);

    if (status == RN_OK)
        status = match_labels(data, classes, &index);
    json_decref(index.numbers);
    return status;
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
