#include "suite.h"

void try_linear(trial *t, int64_t rows, int64_t inputs, int64_t outputs)
{
    rn_linear op = {.rows = rows, .inputs = inputs, .outputs = outputs, .add_to_y = toss(t)};

    set_subject(t, "%d rows, %d to %d features", (int)rows, (int)inputs, (int)outputs);
    t->multiplies = true;
    op.x = noise(t, "x", rows * inputs);
    op.weight = noise(t, "weight", outputs * inputs);
    op.bias = toss(t) ? noise(t, "bias", outputs) : NULL;
    op.y = (op.add_to_y ? noise : blank)(t, "y", rows * outputs);
    RUN(t, linear_forward, &op);

    op.dy = noise(t, "dy", rows * outputs);
    op.dx = pick(t, 0, 4) ? blank(t, "dx", rows * inputs) : NULL;
    op.dweight = pick(t, 0, 4) ? noise(t, "dweight", outputs * inputs) : NULL;
    op.dbias = op.bias ? noise(t, "dbias", outputs) : NULL;
    RUN(t, linear_backward, &op);
}

void any_linear(trial *t)
{
    const int64_t rows = t->number % 3 ? pick(t, 3, 90) : pick(t, 1, 2), inputs = pick(t, 1, 200);

    try_linear(t, rows, inputs, pick(t, 1, 90));
}
