#include <runner/hook.h>

#include <inttypes.h>

typedef struct {
    int64_t interval, begin;
    int32_t unit;
} evaluation;

static const rn_option options[] = {
    RN_INT(evaluation, interval, "1", "Validate this often, and at the end; 0 is only at the end.",
           .range = "[0, inf)", .flags = RN_DURATION),
    RN_CHOICE(evaluation, unit, "epoch", "What interval and begin count.", .choices = RN_UNITS),
    RN_INT(evaluation, begin, "0", "No periodic validation before this many are complete.",
           .range = "[0, inf)", .flags = RN_DURATION),
    RN_OPTIONS_END,
};

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    const evaluation *self = rn_state(hook);
    const rn_run_info *run = hook->run;
    const int64_t first = self->begin > self->interval ? self->begin : self->interval;
    /* A run measured in iterations has no more passes than those. */
    const int64_t length = self->unit == RN_BY_EPOCH && run->epochs ? run->epochs : run->iters;

    (void)step;
    if (!run->samples[RN_VAL])
        return rn_refuse(hook, "there is no validation data: set data.val");
    if (self->interval && length && first > length)
        rn_log(hook, RN_WARNING,
               "%s = %" PRId64 " %s is past the end of the run, so only the end is validated",
               first == self->interval ? "interval" : "begin", first,
               self->unit == RN_BY_EPOCH ? "epochs" : "iterations");
    return RN_OK;
}

static rn_status after_unit(rn_hook *hook, const rn_step *step)
{
    const evaluation *self = rn_state(hook);
    const int64_t done = rn_completed(hook, step, self->unit);

    if (rn_at_end(hook, step) ||
        (done && done >= self->begin && self->interval && done % self->interval == 0))
        rn_request_validation(hook);
    return RN_OK;
}

RN_HOOK(evaluation, .summary = "Validate during training.", .options = options,
        .before_train = before_train, .after_train_iter = after_unit,
        .after_train_epoch = after_unit, .tasks = RN_ANY_TASK);
