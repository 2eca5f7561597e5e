#include "core/run/sanity.h"

#include "core/run/run.h"

#include <inttypes.h>

static rn_status check_classes(const run *run)
{
    const dataset *train = &run->data[RN_TRAIN];

    if (run->classes.count > 1)
        return RN_OK;
    explain("there is only one class, '%s', so every answer would be right", run->classes.items[0]);
    if (train->is_list || train->set_reader)
        return RN_INVALID;
    const size_t shared = shared_folder_length(train);

    EACH(record, train->records)
        if (!strchr(record->file + shared, '/')) {
            explain_further(
                "; data.train should hold a folder for each class, or be a list, unless "
                "data.label_pattern takes labels from the files' names");
            return RN_INVALID;
        }
    explain_further("; data.train may be a level too high: try %.*s", (int)shared - 1,
                    train->records.items->file);
    return RN_INVALID;
}

/* PyTorch's recipes give these for pixels that run from 0 to 1. */
static rn_status check_units(const run *run)
{
    bool small_mean = true, small_std = true;

    for (int64_t c = 0; c < run->how.channels; c++) {
        small_mean &= run->how.mean[c] > 0 && run->how.mean[c] < 1;
        small_std &= run->how.std[c] < 1;
    }
    if (run->config.data.faint || !(small_std || (small_mean && !run->config.data.std.count)))
        return RN_OK;
    return refuse("a %s of %g is in 0-1 units, but pixels run from 0 to 255: multiply mean and std "
                  "by 255, or set data.faint = yes if the pictures are really so faint",
                  small_std ? "std" : "mean", small_std ? run->how.std[0] : run->how.mean[0]);
}

static rn_status check_batches(run *run)
{
    network *network = &run->network;

    EACH(shape, run->timeline.shapes) {
        const rn_tensor input = input_like(&run->how, shape->order);

        TRY(network->calls->check_batch(&network->model, &input,
                                        (rn_pass){.purpose = RN_LEARN, .splits = shape->splits}));
    }
    return RN_OK;
}

/* These are only said, because a short trial of a long recipe has them by design. */
static void remark_on_schedule(const run *run)
{
    const train_settings *train = &run->config.train;
    const rn_length *length = &run->timeline.length;
    const listener *listener = &run->config.listener;
    const int64_t end = length->epochs ? length->epochs : length->iters;

    if (train->warmup >= length->iters)
        tell(listener, RN_WARNING,
             "train.warmup is %" PRId64 " iterations, and the run ends after %" PRId64
             ", so it never reaches its rate",
             train->warmup, length->iters);
    for (int64_t i = 0; i < length->milestone_count; i++)
        if (length->milestones[i] >= end) {
            tell(listener, RN_WARNING,
                 "train.steps has %" PRId64 ", and the run ends after %" PRId64
                 " %s, so the rate never falls there",
                 length->milestones[i], end, length->epochs ? "epochs" : "iterations");
            break;
        }
    if (train->lr_end > train->lr)
        tell(listener, RN_WARNING, "train.lr_end is above train.lr, so the run ends at %g, not %g",
             train->lr_end, train->lr);
}

rn_status check_sanity(run *run)
{
    if (run->job.kind != RN_JOB_TRAIN)
        return RN_OK;
    /* A run that has begun may go on, but on other ranks its batches are shared out anew. */
    if (!run->loaded.progress) {
        TRY(check_classes(run));
        TRY(check_units(run));
        TRY(run->network.calls->check_start(&run->network.model, *run->config.model.init));
    }
    TRY(check_batches(run));
    remark_on_schedule(run);
    return RN_OK;
}
