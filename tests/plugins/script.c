/* Publishes the validation metric "score" from a list, and can plan the steps. */
#include <runner/hook.h>

typedef struct {
    rn_reals scores;
    rn_ints sizes;
} script;

static const rn_option options[] = {
    RN_REALS(script, scores, "0", "One for each epoch."),
    RN_INTS(script, sizes, "", "Sides that the steps cycle through; also doubles the epochs."),
    RN_OPTIONS_END,
};

static rn_status create(rn_hook *hook)
{
    return rn_declare(hook, RN_VAL, "score", RN_GREATER);
}

static rn_status plan_length(rn_hook *hook, rn_length *length)
{
    length->epochs *= ((const script *)rn_state(hook))->sizes.count ? 2 : 1;
    return RN_OK;
}

static void plan_step(rn_hook *hook, rn_step_plan *plan)
{
    const rn_ints sizes = ((const script *)rn_state(hook))->sizes;

    if (!sizes.count)
        return;
    const int64_t side = sizes.items[plan->index % sizes.count];

    plan->batch = plan->batch * plan->height / side;
    plan->height = plan->width = side;
    plan->lr_factor = (double)(plan->epoch + 1);
}

static rn_status after_val_epoch(rn_hook *hook, const rn_step *step)
{
    const rn_reals scores = ((const script *)rn_state(hook))->scores;

    return rn_publish(hook, RN_VAL, "score",
                      scores.items[(step->epoch + scores.count - 1) % scores.count]);
}

RN_HOOK(script, .summary = "Follow a script.", .options = options, .create = create,
        .plan_length = plan_length, .plan_step = plan_step, .after_val_epoch = after_val_epoch);
