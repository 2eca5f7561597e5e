/* Gives a run as many epochs as its data calls for, unless the config has a length. Four times the
 * samples get half the epochs, and so twice the steps. */
#include <runner/hook.h>

#include <math.h>

enum { USUAL_SAMPLES = 100 };

typedef struct {
    int64_t epochs, least;
    bool whole_batches;
} auto_length;

static const rn_option options[] = {
    RN_INT(auto_length, epochs, "25", "For 100 samples. Four times as many get half as many.",
           .range = "[1, 1e5]"),
    RN_INT(auto_length, least, "4", "The fewest epochs, however many samples there are.",
           .range = "[1, 1e5]"),
    RN_BOOL(auto_length, whole_batches, "yes",
            "Leave out an epoch's short last batch, unless it is the only one."),
    RN_OPTIONS_END,
};

static rn_status plan_length(rn_hook *hook, rn_length *length)
{
    const auto_length *self = rn_state(hook);
    const double samples =
        hook->run->epoch_samples ? (double)hook->run->epoch_samples : USUAL_SAMPLES;

    if (!length->epochs && !length->iters)
        length->epochs = llround(
            fmax((double)self->least, (double)self->epochs * sqrt(USUAL_SAMPLES / samples)));
    return RN_OK;
}

/* Batch norm would take its statistics from a sample or two. train.drop_last refuses tiny sets. */
static void plan_step(rn_hook *hook, rn_step_plan *plan)
{
    const auto_length *self = rn_state(hook);

    plan->drop_last |= self->whole_batches && hook->run->epoch_samples >= plan->batch;
}

RN_HOOK(auto_length,
        .summary = "Choose the epochs by the number of samples, unless a length is set.",
        .options = options, .priority = "highest", .plan_length = plan_length,
        .plan_step = plan_step, .tasks = RN_ANY_TASK);
