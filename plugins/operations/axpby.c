#include "axpby.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_axpby *op = arguments;

    return (rn_operands){.items = {
                             {"x", RN_INPUT, &op->x, .count = op->count},
                             {"y", RN_OUTPUT, &op->y, .count = op->count},
                         }};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_axpby *op = arguments;

    (void)backend;
    for (int64_t i = 0; i < op->count; i++)
        op->y.f32[i] = (op->a == 0 ? 0 : op->a * op->y.f32[i]) + op->b * op->x.f32[i];
}

/* ---- Cases ---- */

static void any_axpby(trial *t)
{
    rn_axpby op = {.count = pick(t, 1, t->number % 2 ? 40 : 40000), .b = -0.3f};

    set_subject(t, "%d values", (int)op.count);
    if (t->number % 3) {
        op.a = 0.9f;
        op.y.f32 = noise(t, "y", op.count);
    }
    if (t->number % 3 == 2)
        op.x.f32 = op.y.f32;
    try_forward(t, &op);
}

static const rn_cases cases[] = {{"axpby", any_axpby, 12, false}, {0}};

RN_OPERATION(axpby, .operands = operands, .cases = cases, .reference.forward = forward);
