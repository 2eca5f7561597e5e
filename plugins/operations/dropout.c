#include "dropout.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_dropout *op = arguments;

    return (rn_operands){.items = {
                             {"x", RN_INPUT, &op->x, op->count, .gradient = &op->dx},
                             {"y", RN_OUTPUT, &op->y, op->count, .gradient = &op->dy},
                         }};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_dropout *op = arguments;

    (void)backend;
    for (int64_t i = 0; i < op->count; i++)
        op->y.f32[i] =
            rn_is_dropped(op->key, i / op->run, op->rate) ? 0 : op->x.f32[i] * (1 / (1 - op->rate));
}

static void reverse(void *arguments)
{
    rn_dropout *op = arguments;

    *op = (rn_dropout){op->count, op->run, op->rate, op->key, op->dy, .y = op->dx};
}

/* ---- Cases ---- */

static void any_dropout(trial *t)
{
    rn_dropout op = {.run = t->number % 3 ? 1 : pick(t, 2, 3000), .rate = 0.3f};

    op.count = op.run * pick(t, 1, op.run == 1 && toss(t) ? 40000 : 40);
    op.key = t->number % 2 ? UINT64_MAX - 9 : 7;
    set_subject(t, "%d values in runs of %d", (int)op.count, (int)op.run);
    try_both_passes(t, &op);
}

static const rn_cases cases[] = {{"dropout", any_dropout, 15, false}, {0}};

RN_OPERATION(dropout, .operands = operands, .cases = cases, .reverse = reverse,
             .reference.forward = forward);
