#include "trial.h"

TestSuite(linear, .timeout = 120);

static void any_linear(trial *t, rn_backend *backend, const void *details)
{
    rn_linear op = {.rows = toss(t) ? pick(t, 1, 2) : pick(t, 3, 90)};

    (void)details;
    op.inputs = pick(t, 1, 200);
    op.outputs = pick(t, 1, 90);
    op.x = noise(t, op.rows * op.inputs);
    op.weight = noise(t, op.outputs * op.inputs);
    op.bias = toss(t) ? noise(t, op.outputs) : NULL;
    op.y = blank(t, op.rows * op.outputs);
    backend->ops.linear_forward(backend, &op);

    op.dy = noise(t, op.rows * op.outputs);
    op.dx = pick(t, 0, 4) ? blank(t, op.rows * op.inputs) : NULL;
    op.dweight = pick(t, 0, 4) ? noise(t, op.outputs * op.inputs) : NULL;
    op.dbias = op.bias ? noise(t, op.outputs) : NULL;
    backend->ops.linear_backward(backend, &op);
}

Test(linear, any_size)
{
    compare_at_random(any_linear, 20);
}
