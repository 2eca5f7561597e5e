#include "targets.h"

#include <stdlib.h>
#include <xxhash.h>

void settle_task(const readers *readers, int32_t task)
{
    if (task_of(readers) == TASK_UNSETTLED)
        readers->source->task = task;
}

rn_status read_targets(dataset *data, const class_index *known)
{
    const label_list cells = data->labels;

    if (!has_targets(data->readers))
        return RN_OK;
    dataset_forget_labels(data);
    data->task = task_of(data->readers);
    return data->task == RN_MULTI_LABEL ? read_tags(data, cells, known) : read_amounts(data, cells);
}

static int by_value(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static void renumber_tags(const dataset *data, target *target)
{
    const int32_t given = target->count;

    for (int32_t i = 0; i < given; i++)
        target->tags[i] = data->labels.items[target->tags[i]].class;
    qsort(target->tags, (size_t)given, sizeof *target->tags, by_value);
    target->count = 0;
    for (int32_t i = 0; i < given; i++)
        if (!target->count || target->tags[i] != target->tags[target->count - 1])
            target->tags[target->count++] = target->tags[i];
}

rn_status renumber_targets(dataset *data)
{
    double *given = NEW(data->pool, data->labels.count, double);

    NEED(given);
    EACH(target, data->targets) {
        if (data->task == RN_MULTI_LABEL) {
            renumber_tags(data, target);
            continue;
        }
        memcpy(given, target->numbers, data->labels.count * sizeof *given);
        for (int32_t i = 0; i < target->count; i++)
            target->numbers[data->labels.items[i].class] = given[i];
    }
    return RN_OK;
}

uint64_t target_hash(const dataset *data, const record *record)
{
    if (data->task == RN_SINGLE_LABEL)
        return (uint64_t)record->label;
    const target *target = target_of(data, record);
    const size_t count = (size_t)target->count;

    return data->task == RN_MULTI_LABEL
               ? XXH3_64bits(target->tags, count * sizeof *target->tags)
               : XXH3_64bits(target->numbers, count * sizeof *target->numbers);
}
