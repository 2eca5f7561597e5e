#include "core/run/targets.h"

#include "core/base/machine.h"

#include <math.h>

static rn_status list_rows(rn_run_info *info, const rn_source *source, pool *pool, int32_t split)
{
    const double bytes = (double)info->samples[split] * (double)info->classes * sizeof(float);

    if (bytes > (double)free_host_memory() / 2)
        return refuse("the targets of %s are too large for memory: they need %.0f MiB",
                      source->splits[split].path, bytes / MIB);
    float *rows = NEW(pool, info->samples[split] * info->classes, float);

    NEED(info->targets[split] = rows);
    for (int64_t sample = 0; sample < info->samples[split]; sample++)
        source->calls->targets(source, split, sample, rows + sample * info->classes);
    return RN_OK;
}

rn_status list_targets(rn_run_info *info, const rn_source *source, pool *pool)
{
    int64_t *counts = NEW(pool, info->classes, int64_t);

    info->task = source->task;
    info->groups = source->groups;
    info->target_mean = source->target_mean;
    info->target_std = source->target_std;
    NEED(info->class_counts = counts);
    for (int32_t split = 0; split < RN_SPLITS && info->job != RN_JOB_PREDICT; split++) {
        int32_t *labels = NEW(pool, info->samples[split], int32_t);

        NEED(info->labels[split] = labels);
        for (int64_t sample = 0; sample < info->samples[split]; sample++) {
            labels[sample] =
                info->task == RN_SINGLE_LABEL ? source->calls->label(source, split, sample) : 0;
            counts[labels[sample]] += split == RN_TRAIN;
        }
        if (info->task != RN_SINGLE_LABEL)
            TRY(list_rows(info, source, pool, split));
    }
    return RN_OK;
}

void write_targets(const rn_run_info *info, int32_t split, int64_t sample, int32_t label,
                   float *row)
{
    const float *given = info->targets[split] && sample < info->samples[split]
                             ? info->targets[split] + sample * info->classes
                             : NULL;

    for (int64_t c = 0; c < info->classes; c++)
        row[c] = info->task == RN_SINGLE_LABEL ? (float)(c == label)
                 : !given                      ? 0
                 : info->task == RN_REGRESSION
                     ? (float)((given[c] - info->target_mean[c]) / info->target_std[c])
                     : given[c];
}

double value_of(const rn_run_info *info, int64_t c, double log_score)
{
    return info->task == RN_REGRESSION ? log_score * info->target_std[c] + info->target_mean[c]
                                       : exp(log_score);
}
