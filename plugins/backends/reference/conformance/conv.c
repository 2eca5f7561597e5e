#include "suite.h"

void try_conv(trial *t, const conv_shape *shape, bool every_gradient)
{
    rn_backend *backend = t->backend;
    rn_conv op = {.in = shape->in,
                  .out = extent_after(shape->in, &shape->window, shape->outputs),
                  .window = shape->window,
                  .groups = shape->groups};
    const int64_t weights = op.out.c * rn_taps(&op.window) * (op.in.c / op.groups);

    set_window_subject(t, op.in, op.out, &op.window);
    t->multiplies = true;
    op.scratch = opaque(t, "the forward scratch", backend->ops.conv_scratch(backend, &op, false));
    void *scratch =
        opaque(t, "the backward scratch", backend->ops.conv_scratch(backend, &op, true));

    op.x = noise(t, "x", rn_volume(op.in));
    op.weight = noise(t, "weight", weights);
    op.bias = toss(t) ? noise(t, "bias", op.out.c) : NULL;
    op.y = blank(t, "y", rn_volume(op.out));
    RUN(t, conv_forward, &op);

    op.add_to_dx = toss(t);
    op.dy = noise(t, "dy", rn_volume(op.out));
    if (every_gradient || pick(t, 0, 4))
        op.dx = (op.add_to_dx ? noise : blank)(t, "dx", rn_volume(op.in));
    op.dweight = every_gradient || pick(t, 0, 4) ? noise(t, "dweight", weights) : NULL;
    op.dbias = op.bias ? noise(t, "dbias", op.out.c) : NULL;
    op.scratch = scratch;
    RUN(t, conv_backward, &op);
}

static void try_some_input(trial *t, rn_window window, int64_t inputs, int64_t outputs,
                           int64_t groups)
{
    const rn_extent in = pick_extent(t, &window, groups * inputs);

    try_conv(t, &(conv_shape){in, groups * outputs, groups, window}, false);
}

void any_conv(trial *t)
{
    const int64_t groups = toss(t) ? 1 : pick(t, 2, 3);
    const int64_t inputs = pick(t, 1, 40 / groups), outputs = pick(t, 1, 70 / groups);

    try_some_input(t, pick_window(t, 4), inputs, outputs, groups);
}

void three_by_three_conv(trial *t)
{
    const int64_t inputs = pick(t, 16, 40), outputs = pick(t, 16, 40);
    rn_window window = {{pick(t, 1, 3), 3, 3}, {1, 1, 1}, {0}};

    for (int axis = 0; axis < 3; axis++)
        window.pad[axis] = pick(t, 0, window.kernel[axis]);
    try_some_input(t, window, inputs, outputs, 1);
}

void first_conv(trial *t)
{
    const int64_t inputs = pick(t, 1, 4), outputs = 16 * pick(t, 1, 5);

    try_some_input(t, pick_window(t, 7), inputs, outputs, 1);
}

void depthwise_conv(trial *t)
{
    const int64_t channels = pick(t, 2, 90);

    try_some_input(t, pick_window(t, 5), 1, 1, channels);
}
