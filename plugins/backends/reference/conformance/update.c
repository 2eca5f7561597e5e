#include "suite.h"

enum { SEGMENTS = 4, STEP = 7 };

/* The segments leave gaps in the flat buffers. The last is a copy in some cases. */
static void plan_update(trial *t, rn_update *op, rn_segment *segments)
{
    int64_t size = 0;

    for (int i = 0; i < SEGMENTS; i++) {
        const int64_t first = (size / 16 + pick(t, 1, 3)) * 16;

        size = first + pick(t, 1, i % 2 ? 9000 : 40);
        segments[i] = (rn_segment){first, size - first, 1 / (float)(i + 1), 0.1f * (float)i,
                                   i == SEGMENTS - 1 && t->number % 2 != t->rank};
    }
    *op = (rn_update){.rate = 0.1, .beta1 = 0.9, .beta2 = 0.99, .eps = 1e-8, .step = STEP};
    op->segments = segments;
    op->segment_count = SEGMENTS;
    op->across = t->across;
    op->health = health_at(t, (rn_health){.loss = 3});
    op->number = pick(t, 1, 9);
    op->optimizer = pick(t, 0, 2) ? RN_SGD : RN_ADAMW;
    op->momentum = pick(t, 0, 2) ? 0.9 : 0;
    op->nesterov = toss(t);
    op->clip_norm = (double)pick(t, 0, 2) * 30;
    set_subject(t, "%s, momentum %g, clip_norm %g", op->optimizer == RN_SGD ? "SGD" : "AdamW",
                op->momentum, op->clip_norm);
    part_ways(t);
    op->weights = noise(t, "weights", size);
    op->gradients = noise(t, "gradients", size);
    if (op->optimizer == RN_ADAMW || op->momentum != 0)
        op->first_moment = noise(t, "first_moment", size);
    if (op->optimizer == RN_ADAMW)
        op->second_moment = uniform(t, "second_moment", size, 0.1, 2);
}

void any_update(trial *t)
{
    rn_segment segments[SEGMENTS];
    rn_update op;

    plan_update(t, &op, segments);
    RUN(t, update, &op);
    if (note_health(t, op.health).gradient_norm > 0)
        require_agreement(t, &op.health->gradient_norm, 1);
}

void shared_update(trial *t)
{
    on_two_ranks(t, any_update);
}

/* It stops this update and the next, on every rank. */
void bad_update(trial *t)
{
    rn_segment segments[SEGMENTS];
    rn_update op;
    float before = 0, after = 1;

    plan_update(t, &op, segments);
    const int64_t at = segments[1].first;

    if (!fetch(t, &before, op.weights ? op.weights + at : NULL, sizeof before))
        return;
    if (t->rank == 0)
        poke(t, op.gradients, at, t->number % 2 ? NAN : INFINITY);
    RUN(t, update, &op);
    poke(t, op.gradients, at, 1);
    op.step++;
    RUN(t, update, &op);
    fetch(t, &after, op.weights + at, sizeof after);
    require(t, note_health(t, op.health).bad_step == STEP && before == after,
            "the bad gradient did not stop the updates");
}

void shared_bad_update(trial *t)
{
    on_two_ranks(t, bad_update);
}
