#include "update.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_update *op = arguments;
    int64_t count = 0;

    for (const rn_segment *s = op->segments; s < op->segments + op->segment_count; s++)
        count = s->first + s->count > count ? s->first + s->count : count;
    return (rn_operands){
        .across = &op->across,
        .items = {
            {"weights", RN_STATE, &op->weights, count, .dtype = RN_F32},
            {"gradients", RN_STATE, &op->gradients, count, .dtype = RN_F32},
            {"first_moment", RN_STATE, &op->first_moment, count, .dtype = RN_F32},
            {"second_moment", RN_STATE, &op->second_moment, count, .dtype = RN_F32},
            {"health", RN_STATE, &op->health, sizeof *op->health, .dtype = RN_U8},
        }};
}

static double squared_norm(const rn_update *op)
{
    double squares = 0;

    for (const rn_segment *s = op->segments; s < op->segments + op->segment_count; s++)
        for (int64_t i = s->first; !s->is_copy && i < s->first + s->count; i++)
            squares += (double)op->gradients[i] * op->gradients[i];
    return squares;
}

static void step_sgd(const rn_update *op, int64_t i, double gradient, double rate, double decay)
{
    double direction = gradient + decay * op->weights[i];

    if (op->momentum != 0) {
        const double velocity = op->momentum * op->first_moment[i] + direction;

        op->first_moment[i] = (float)velocity;
        direction = op->nesterov ? direction + op->momentum * velocity : velocity;
    }
    op->weights[i] = (float)(op->weights[i] - rate * direction);
}

static void step_adamw(const rn_update *op, int64_t i, double gradient, double rate, double decay,
                       double number)
{
    const double first = op->beta1 * op->first_moment[i] + (1 - op->beta1) * gradient;
    const double second = op->beta2 * op->second_moment[i] + (1 - op->beta2) * gradient * gradient;
    const double mean = first / (1 - pow(op->beta1, number));
    const double spread = sqrt(second / (1 - pow(op->beta2, number)));

    op->first_moment[i] = (float)first;
    op->second_moment[i] = (float)second;
    op->weights[i] =
        (float)(op->weights[i] * (1 - rate * decay) - rate * mean / (spread + op->eps));
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_update *op = arguments;
    double clip;

    (void)backend;
    if (!rn_judge_gradient(op, squared_norm(op), &clip))
        return;
    for (const rn_segment *s = op->segments; s < op->segments + op->segment_count; s++)
        for (int64_t i = s->first; i < s->first + s->count; i++) {
            const double gradient = clip * op->gradients[i], rate = op->rate * s->rate_factor;

            if (op->optimizer == RN_ADAMW)
                step_adamw(op, i, gradient, rate, s->weight_decay,
                           (double)(op->number - s->missed));
            else
                step_sgd(op, i, gradient, rate, s->weight_decay);
            op->gradients[i] = 0;
        }
}

/* ---- Cases ---- */

enum { SEGMENTS = 4, STEP = 7 };

/* The segments leave gaps in the flat buffers. The last is a copy in some cases. */
static void plan_update(trial *t, rn_update *op, rn_segment *segments)
{
    int64_t size = 0;

    for (int i = 0; i < SEGMENTS; i++) {
        const int64_t first = (size / 16 + pick(t, 1, 3)) * 16;

        size = first + pick(t, 1, i % 2 ? 9000 : 40);
        segments[i] = (rn_segment){first,
                                   size - first,
                                   1 / (float)(i + 1),
                                   0.1f * (float)i,
                                   i == SEGMENTS - 1 && t->number % 2 != t->rank,
                                   0};
    }
    *op = (rn_update){.rate = 0.1, .beta1 = 0.9, .beta2 = 0.99, .eps = 1e-8, .step = STEP};
    op->segments = segments;
    op->segment_count = SEGMENTS;
    op->health = health_at(t, (rn_health){.loss = 3});
    op->number = pick(t, 1, 9);
    segments[1].missed = op->number / 2;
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

static void any_update(trial *t)
{
    rn_segment segments[SEGMENTS];
    rn_update op;

    plan_update(t, &op, segments);
    try_forward(t, &op);
    if (record_health(t, op.health).gradient_norm > 0)
        require_agreement(t, &op.health->gradient_norm, 1);
}

static void shared_update(trial *t)
{
    on_two_ranks(t, any_update);
}

/* It stops this update and the next, on every rank. */
static void bad_update(trial *t)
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
    try_forward(t, &op);
    poke(t, op.gradients, at, 1);
    op.step++;
    try_forward(t, &op);
    fetch(t, &after, op.weights + at, sizeof after);
    require(t, record_health(t, op.health).bad_step == STEP && before == after,
            "the bad gradient did not stop the updates");
}

static void shared_bad_update(trial *t)
{
    on_two_ranks(t, bad_update);
}

static const rn_cases cases[] = {
    {"the optimizers", any_update, 20, false},
    {"the optimizers across ranks", shared_update, 6, false},
    {"a bad gradient", bad_update, 4, false},
    {"a bad gradient on another rank", shared_bad_update, 4, false},
    {0},
};

RN_OPERATION(update, .operands = operands, .cases = cases, .reference.forward = forward);
