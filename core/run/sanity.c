#include "core/run/sanity.h"

#include "core/run/run.h"

#include <inttypes.h>

static rn_status check_batches(run *run)
{
    network *network = &run->network;

    EACH(shape, run->timeline.shapes) {
        const rn_tensor input = input_like(&run->source, shape->spec);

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
        TRY(run->source.calls->check_start(&run->source));
        TRY(run->network.calls->check_start(&run->network.model, *run->config.model.init));
    }
    TRY(check_batches(run));
    remark_on_schedule(run);
    return RN_OK;
}
