/* Plans by the step's number in the whole run, or plans what cannot be. */
#include <runner/hook.h>

enum { NONE, LONG, NEGATIVE_LENGTH, MILESTONES, NEGATIVE_RATE };

typedef struct {
    int32_t fault;
} planner;

static const rn_option options[] = {
    RN_CHOICE(planner, fault, "none", "What to get wrong.",
              .choices = "none, long, negative_length, milestones, negative_rate"),
    RN_OPTIONS_END,
};

static rn_status plan_length(rn_hook *hook, rn_length *length)
{
    const planner *self = rn_state(hook);

    length->epochs = self->fault == LONG ? 1000001 : length->epochs + 1;
    length->iters -= self->fault == NEGATIVE_LENGTH;
    length->milestone_count += self->fault == MILESTONES;
    return RN_OK;
}

/* The batch is as large as the run has epochs for five steps, and then as configured. */
static void plan_step(rn_hook *hook, rn_step_plan *plan)
{
    const planner *self = rn_state(hook);

    plan->batch = plan->iter < 5 ? hook->run->epochs : plan->batch;
    plan->lr_factor = self->fault == NEGATIVE_RATE ? -1 : (double)(plan->iter + 1);
}

RN_HOOK(planner, .summary = "Plan by the step.", .options = options, .plan_length = plan_length,
        .plan_step = plan_step);
