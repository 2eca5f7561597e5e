/* What hooks may plan of a run's length and steps. */
#include "support.h"

SUITE(timeline);

#define PLANNED "tiny.ini hook.planner.enabled=yes "

/* 50 samples: five batches of 3, as there are 3 epochs, and five more; then seven an epoch. */
Test(timeline, a_plan_knows_its_step_and_the_final_length)
{
    const json_t *epochs =
        json_object_get(parse_json(succeeds("runner plan " PLANNED "--json").out), "epochs");
    const int iters[] = {10, 7, 7}, first_steps[] = {1, 11, 18};
    const char *log =
        succeeds("runner train " PLANNED "hook.logger.interval=1 hook.shapes.enabled=yes").err;
    const json_t *steps = records("shapes.jsonl", "train");

    cr_assert_eq(json_array_size(epochs), COUNT(iters));
    for (size_t i = 0; i < COUNT(iters); i++) {
        assert_near(number(json_array_get(epochs, i), "iters"), iters[i], 0);
        assert_near(number(json_array_get(epochs, i), "lr"), 0.02 * first_steps[i], 1e-12);
        assert_has(log, text("[%zu][%d/%d]", i + 1, iters[i], iters[i]));
    }
    cr_assert_eq(json_array_size(steps), 24);
    for (size_t i = 0; i < 24; i++)
        assert_near(number(json_array_get(steps, i), "lr"), 0.02 * (double)(i + 1), 1e-12);
}

Test(timeline, impossible_plans_are_refused)
{
    const char *cases[][2] = {
        {"long", "hook 'planner' at plan_length: it planned an impossible length"},
        {"negative_length", "it planned an impossible length"},
        {"milestones", "the milestones may only be changed in place"},
        {"negative_rate", "impossible batch, size, rate or momentum for step 1"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        fails(2, cases[i][1], "runner plan " PLANNED "hook.planner.fault=%s", cases[i][0]);
}
