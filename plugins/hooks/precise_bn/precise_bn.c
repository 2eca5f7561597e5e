/* Replaces batch norm's running statistics by their plain means over batches of the full shape. */
#include "statistics.h"

#include <inttypes.h>

typedef struct {
    measurement measurement;
    int64_t interval, num_iters;
} precise_bn;

static const rn_option options[] = {
    RN_INT(precise_bn, interval, "1",
           "Measure every this many epochs, and at the end; 0 is only at the end.",
           .range = "[0, inf)"),
    RN_INT(precise_bn, num_iters, "200", "The number of training batches to measure on.",
           .range = "[1, 1e9]"),
    RN_OPTIONS_END,
};

static rn_status create(rn_hook *hook)
{
    const precise_bn *self = rn_state(hook);
    const int64_t samples = hook->run->epoch_samples, batches = samples / hook->run->batch;

    if (hook->run->job != RN_JOB_TRAIN && hook->run->job != RN_JOB_PLAN)
        return RN_OK;
    if (hook->run->iters)
        return rn_refuse(hook, "it needs a run measured in epochs: set train.epochs");
    if (samples && self->num_iters > batches)
        return rn_refuse(
            hook, "num_iters is %" PRId64 ", but the training data fills only %" PRId64 " batches",
            self->num_iters, batches);
    return RN_OK;
}

static rn_status after_train_epoch(rn_hook *hook, const rn_step *step)
{
    const precise_bn *self = rn_state(hook);

    if (!rn_at_end(hook, step) && !(self->interval && (step->epoch + 1) % self->interval == 0))
        return RN_OK;
    return measure_statistics(hook, self->num_iters);
}

RN_HOOK(precise_bn, .summary = "Measure batch norm's statistics afresh, at the full shape.",
        .options = options, .priority = "highest", .create = create,
        .after_train_epoch = after_train_epoch, .tasks = RN_ANY_TASK);
