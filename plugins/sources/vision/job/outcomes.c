/* Tells the user of samples that were unreadable, odd or too short, and of each only once. */
#include "../vision.h"

#include <runner/hook.h>

#include <inttypes.h>
#include <limits.h>

static rn_status report_error(const rn_source *source, reported *told, const char *error,
                              bool skips)
{
    explain("%s", error);
    if (lacked_memory())
        return fail("%s (free some, or lower data.cache_mib; data.max_pixels refuses large "
                    "pictures)",
                    error);
    if (!skips)
        return fail("%s (data.on_error = skip passes over such files)", error);
    if (!told->skipped)
        tell(source->listener, RN_WARNING, RN_SKIPPED "%s", error);
    told->skipped = true;
    return RN_OK;
}

rn_status vision_report(rn_source *source, int32_t split, int64_t sample,
                        const rn_sample_outcome *outcome, bool skips)
{
    dataset *data = &((vision *)source->state)->splits[split];
    reported *told = &data->reported[sample];
    char name[PATH_MAX + 32];

    if (outcome->error)
        return report_error(source, told, outcome->error, skips);
    if (outcome->notice && is_news(data->readers, outcome->notice)) {
        dataset_name(data, sample, name, sizeof name);
        tell(source->listener, RN_INFO, "%s (first seen in %s)", outcome->notice, name);
    }
    if (outcome->is_padded && !told->padded) {
        told->padded = true;
        data->padded++;
    }
    return RN_OK;
}

void vision_end_pass(rn_source *source, int32_t split)
{
    dataset *data = &((vision *)source->state)->splits[split];

    if (data->padded > data->padded_told)
        tell(source->listener, RN_WARNING,
             "%s: %" PRId64 " of %" PRId64
             " clips are too short, and were padded with repeated frames",
             data->path, data->padded, dataset_size(data));
    data->padded_told = data->padded;
}
