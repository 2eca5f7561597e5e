/* Breaks the rule that plans are pure: it asks for splits only once the run has begun. */
#include <runner/hook.h>

static void plan_step(rn_hook *hook, rn_step_plan *plan)
{
    plan->splits = hook->run->dir ? 4 : 1;
}

RN_HOOK_NAMED("fickle", char, .summary = "Change a plan too late.", .plan_step = plan_step);
