#include "trial.h"

TestSuite(conv, .timeout = 120);

typedef struct layer {
    rn_extent in;
    int64_t outputs, groups;
    rn_window window;
} layer;

static void convolve(trial *t, rn_backend *backend, const layer *l, bool every_gradient)
{
    rn_conv op = {.in = l->in,
                  .out = extent_after(l->in, &l->window, l->outputs),
                  .window = l->window,
                  .groups = l->groups,
                  .add_to_dx = toss(t)};
    const int64_t weights = op.out.c * rn_taps(&op.window) * (op.in.c / op.groups);
    void *forward_scratch = opaque(t, backend->ops.conv_scratch(backend, &op, false));
    void *backward_scratch = opaque(t, backend->ops.conv_scratch(backend, &op, true));

    op.x = noise(t, rn_volume(op.in));
    op.weight = noise(t, weights);
    op.bias = toss(t) ? noise(t, op.out.c) : NULL;
    op.y = blank(t, rn_volume(op.out));
    op.scratch = forward_scratch;
    backend->ops.conv_forward(backend, &op);

    op.dy = noise(t, rn_volume(op.out));
    if (every_gradient || pick(t, 0, 4))
        op.dx = (op.add_to_dx ? noise : blank)(t, rn_volume(op.in));
    op.dweight = every_gradient || pick(t, 0, 4) ? noise(t, weights) : NULL;
    op.dbias = op.bias ? noise(t, op.out.c) : NULL;
    op.scratch = backward_scratch;
    backend->ops.conv_backward(backend, &op);
}

static void convolve_some_input(trial *t, rn_backend *backend, rn_window window, int64_t inputs,
                                int64_t outputs, int64_t groups)
{
    const layer l = {pick_extent(t, &window, groups * inputs), groups * outputs, groups, window};

    convolve(t, backend, &l, false);
}

static void any_layer(trial *t, rn_backend *backend, const void *details)
{
    const int64_t groups = toss(t) ? 1 : pick(t, 2, 3);
    const int64_t inputs = pick(t, 1, 40 / groups), outputs = pick(t, 1, 70 / groups);

    (void)details;
    convolve_some_input(t, backend, pick_window(t, 4), inputs, outputs, groups);
}

Test(conv, any_window_and_groups)
{
    compare_at_random(any_layer, 50);
}

static void three_by_three(trial *t, rn_backend *backend, const void *details)
{
    const int64_t inputs = pick(t, 16, 40), outputs = pick(t, 16, 40);
    rn_window window = {{pick(t, 1, 3), 3, 3}, {1, 1, 1}, {0}};

    (void)details;
    for (int axis = 0; axis < 3; axis++)
        window.pad[axis] = pick(t, 0, window.kernel[axis]);
    convolve_some_input(t, backend, window, inputs, outputs, 1);
}

Test(conv, three_by_three_with_any_padding)
{
    compare_at_random(three_by_three, 10);
}

static void first_layer(trial *t, rn_backend *backend, const void *details)
{
    const int64_t inputs = pick(t, 1, 4), outputs = 16 * pick(t, 1, 5);

    (void)details;
    convolve_some_input(t, backend, pick_window(t, 7), inputs, outputs, 1);
}

Test(conv, few_input_channels)
{
    compare_at_random(first_layer, 15);
}

static void depthwise(trial *t, rn_backend *backend, const void *details)
{
    const int64_t channels = pick(t, 2, 90);

    (void)details;
    convolve_some_input(t, backend, pick_window(t, 5), 1, 1, channels);
}

Test(conv, one_channel_in_each_group)
{
    compare_at_random(depthwise, 15);
}

static void given_layer(trial *t, rn_backend *backend, const void *details)
{
    convolve(t, backend, details, true);
}

Test(conv, sizes_that_take_several_blocks)
{
    static const layer layers[] = {
        {{2, 1, 7, 7, 70}, 67, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
        {{9, 1, 9, 9, 133}, 18, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
        {{9, 1, 9, 9, 18}, 133, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
        {{3, 1, 22, 27, 16}, 17, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
        {{1, 1, 5, 5, 330}, 270, 1, {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}}},
        {{1, 1, 2, 2, 260}, 66, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
        {{2, 1, 37, 35, 18}, 20, 1, {{1, 3, 3}, {1, 2, 2}, {0, 1, 1}}},
        {{1, 1, 3, 530, 17}, 9, 1, {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}}},
        {{1, 1, 9, 9, 70}, 30, 1, {{1, 1, 1}, {1, 2, 2}, {0, 0, 0}}},
        {{1, 1, 50, 46, 3}, 16, 1, {{1, 7, 7}, {1, 2, 2}, {0, 3, 3}}},
        {{3, 1, 28, 28, 1}, 32, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
        {{1, 1, 1, 1, 20}, 20, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    };

    for (size_t i = 0; i < sizeof layers / sizeof *layers; i++)
        compare_backends(given_layer, &layers[i], (int64_t)i);
}
