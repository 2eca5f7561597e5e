#include "trial.h"

#include <string.h>

TestSuite(update, .timeout = 120);

enum { SEGMENTS = 3 };

/* Returns the length of the flat buffers, in which the segments leave gaps. */
static int64_t plan_update(trial *t, rn_update *op, rn_segment *segments, rn_health *health)
{
    int64_t size = 0;

    for (int i = 0; i < SEGMENTS; i++) {
        const int64_t first = (size / 16 + pick(t, 1, 3)) * 16;

        size = first + pick(t, 1, i == 1 ? 12000 : 40);
        segments[i] =
            (rn_segment){first, size - first, 1 / (float)(i + 1), 0.1f * (float)i, i == 2};
    }
    *op = (rn_update){.rate = 0.1, .beta1 = 0.9, .beta2 = 0.99, .eps = 1e-8, .step = 7};
    op->segments = segments;
    op->segment_count = SEGMENTS;
    op->health = health;
    op->number = pick(t, 1, 9);
    op->optimizer = pick(t, 0, 2) ? RN_SGD : RN_ADAMW;
    op->momentum = pick(t, 0, 2) ? 0.9 : 0;
    op->nesterov = toss(t);
    op->clip_norm = (double)pick(t, 0, 2) * 30;
    op->weights = noise(t, size);
    op->gradients = noise(t, size);
    op->first_moment = op->optimizer == RN_ADAMW || op->momentum != 0 ? noise(t, size) : NULL;
    op->second_moment = op->optimizer == RN_ADAMW ? noise(t, size) : NULL;
    for (int64_t i = 0; op->second_moment && i < size; i++)
        op->second_moment[i] += 1.1f;
    return size;
}

static void any_update(trial *t, rn_backend *backend, const void *details)
{
    rn_segment segments[SEGMENTS];
    rn_health health = {0};
    rn_update op;

    (void)details;
    plan_update(t, &op, segments, &health);
    backend->ops.update(backend, &op);
    *blank(t, 1) = health.gradient_norm;
    cr_assert_eq(health.bad_step, 0);
}

Test(update, every_optimizer)
{
    compare_at_random(any_update, 20);
}

static void bad_update(trial *t, rn_backend *backend, const void *details)
{
    rn_segment segments[SEGMENTS];
    rn_health health = {0};
    rn_update op;
    const int64_t size = plan_update(t, &op, segments, &health);
    const size_t bytes = (size_t)size * sizeof(float);
    const void *before = memcpy(opaque(t, bytes), op.weights, bytes);

    (void)details;
    op.gradients[segments[1].first] = toss(t) ? NAN : INFINITY;
    backend->ops.update(backend, &op);
    op.gradients[segments[1].first] = 0;
    op.step++;
    backend->ops.update(backend, &op);
    cr_assert(health.bad_step == 7 && memcmp(before, op.weights, bytes) == 0);
}

Test(update, a_bad_gradient_stops_this_update_and_the_next)
{
    compare_at_random(bad_update, 4);
}
