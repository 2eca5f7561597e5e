#include "conv.h"

#include "trial/trial.h"

#include <string.h>

static int64_t weight_count(const rn_conv *op)
{
    return op->out.c * rn_taps(&op->window) * (op->in.c / op->groups);
}

static rn_operands operands(void *arguments)
{
    rn_conv *op = arguments;

    return (rn_operands){
        .items = {
            {"x", RN_INPUT, &op->x, rn_volume(op->in), &op->dx, .kept = true,
             .adds = &op->add_to_dx},
            {"weight", RN_WEIGHT, &op->weight, weight_count(op), .gradient = &op->dweight},
            {"bias", RN_WEIGHT, &op->bias, op->out.c, &op->dbias, RN_F32, .optional = true},
            {"y", RN_OUTPUT, &op->y, rn_volume(op->out), .gradient = &op->dy},
            {"scratch", RN_SCRATCH, .field = &op->scratch},
        }};
}

static double flops(const void *arguments)
{
    const rn_conv *op = arguments;

    return 2 * (double)rn_positions(op->out) * (double)weight_count(op);
}

/* The scratch memory holds the sums, as doubles. */
static rn_room room(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;
    const int64_t gradients = rn_volume(op->in) + weight_count(op) + op->out.c;

    (void)backend;
    return (rn_room){.forward_scratch = (size_t)op->out.c * sizeof(double),
                     .backward_scratch = (size_t)gradients * sizeof(double)};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;
    const int64_t taps = rn_taps(&op->window);
    const int64_t inputs = op->in.c / op->groups, outputs = op->out.c / op->groups;
    double *y = op->scratch;

    (void)backend;
    for (int64_t position = 0; position < rn_positions(op->out); position++) {
        for (int64_t k = 0; k < op->out.c; k++)
            y[k] = op->bias ? op->bias[k] : 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t source = rn_source_of(op->in, op->out, &op->window, position, tap);

            if (source == RN_IN_PADDING)
                continue;
            for (int64_t k = 0; k < op->out.c; k++) {
                const float *x = op->x.f32 + source * op->in.c + k / outputs * inputs;
                const float *weight = op->weight.f32 + (k * taps + tap) * inputs;
                double sum = 0;

                for (int64_t c = 0; c < inputs; c++)
                    sum += (double)x[c] * weight[c];
                y[k] += sum;
            }
        }
        for (int64_t k = 0; k < op->out.c; k++)
            op->y.f32[position * op->out.c + k] = (float)y[k];
    }
}

static void deliver(float *gradient, const double *sums, int64_t count, bool add)
{
    for (int64_t i = 0; gradient && i < count; i++)
        gradient[i] = (float)(add ? gradient[i] + sums[i] : sums[i]);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;
    const int64_t taps = rn_taps(&op->window);
    const int64_t inputs = op->in.c / op->groups, outputs = op->out.c / op->groups;
    double *dx = op->scratch, *dweight = dx + rn_volume(op->in);
    double *dbias = dweight + weight_count(op);

    memset(op->scratch, 0, room(backend, op).backward_scratch);
    for (int64_t position = 0; position < rn_positions(op->out); position++) {
        const float *dy = op->dy.f32 + position * op->out.c;

        for (int64_t k = 0; k < op->out.c; k++)
            dbias[k] += dy[k];
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t source = rn_source_of(op->in, op->out, &op->window, position, tap);

            if (source == RN_IN_PADDING)
                continue;
            for (int64_t k = 0; k < op->out.c; k++) {
                const int64_t x_at = source * op->in.c + k / outputs * inputs;
                const int64_t weight_at = (k * taps + tap) * inputs;

                for (int64_t c = 0; op->dx.f32 && c < inputs; c++)
                    dx[x_at + c] += (double)dy[k] * op->weight.f32[weight_at + c];
                for (int64_t c = 0; op->dweight && c < inputs; c++)
                    dweight[weight_at + c] += (double)dy[k] * op->x.f32[x_at + c];
            }
        }
    }
    deliver(op->dx.f32, dx, rn_volume(op->in), op->add_to_dx);
    deliver(op->dweight, dweight, weight_count(op), true);
    deliver(op->dbias, dbias, op->out.c, true);
}

/* ---- Cases ---- */

typedef struct conv_shape {
    rn_extent in;
    int64_t outputs, groups;
    rn_window window;
} conv_shape;

static void try_conv(trial *t, const conv_shape *shape)
{
    rn_conv op = {.in = shape->in,
                  .out = extent_after(shape->in, &shape->window, shape->outputs),
                  .window = shape->window,
                  .groups = shape->groups};

    set_window_subject(t, op.in, op.out, &op.window);
    try_both_passes(t, &op);
}

static void try_some_input(trial *t, rn_window window, int64_t inputs, int64_t outputs,
                           int64_t groups)
{
    const rn_extent in = pick_extent(t, &window, groups * inputs);

    try_conv(t, &(conv_shape){in, groups * outputs, groups, window});
}

static void any_conv(trial *t)
{
    const int64_t groups = toss(t) ? 1 : pick(t, 2, 3);
    const int64_t inputs = pick(t, 1, 40 / groups), outputs = pick(t, 1, 70 / groups);

    try_some_input(t, pick_window(t, 4), inputs, outputs, groups);
}

static void three_by_three_conv(trial *t)
{
    const int64_t inputs = pick(t, 16, 40), outputs = pick(t, 16, 40);
    rn_window window = {{pick(t, 1, 3), 3, 3}, {1, 1, 1}, {0}};

    for (int axis = 0; axis < 3; axis++)
        window.pad[axis] = pick(t, 0, window.kernel[axis]);
    try_some_input(t, window, inputs, outputs, 1);
}

static void first_conv(trial *t)
{
    const int64_t inputs = pick(t, 1, 4), outputs = 16 * pick(t, 1, 5);

    try_some_input(t, pick_window(t, 7), inputs, outputs, 1);
}

static void depthwise_conv(trial *t)
{
    const int64_t channels = pick(t, 2, 90);

    try_some_input(t, pick_window(t, 5), 1, 1, channels);
}

static void usual_depthwise_conv(trial *t)
{
    const int64_t side = 3 + t->number % 3 * 2, stride = 1 + t->number / 3 % 2;
    const rn_window window = {{1, side, side}, {1, stride, stride}, {0, side / 2, side / 2}};
    const int64_t channels = pick(t, 2, 40);

    if (t->number < 18)
        try_some_input(t, window, 1, 1, channels);
    else
        try_conv(t, &(conv_shape){{1, 1, 41, 45, channels}, channels, channels, window});
}

/* Sizes at which fast kernels take several blocks. */
static const conv_shape larger[] = {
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
    {{2, 1, 14, 14, 32}, 64, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{4, 1, 7, 7, 128}, 32, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{3, 3, 6, 9, 16}, 16, 1, {{3, 3, 3}, {1, 1, 1}, {1, 1, 1}}},
    {{3, 1, 7, 7, 16}, 24, 1, {{3, 3, 3}, {1, 1, 1}, {1, 1, 1}}},
    {{3, 1, 1, 1, 70}, 37, 1, {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}}},
    {{2, 1, 9, 30, 1}, 96, 1, {{1, 3, 3}, {1, 2, 2}, {0, 0, 1}}},
    {{24, 1, 5, 3, 272}, 192, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{12, 1, 2, 1, 192}, 272, 1, {{1, 3, 3}, {1, 1, 1}, {0, 2, 1}}},
    {{10, 1, 26, 27, 64}, 80, 1, {{1, 3, 3}, {1, 2, 2}, {0, 1, 1}}},
    {{6, 2, 13, 12, 80}, 144, 1, {{1, 3, 3}, {1, 2, 2}, {0, 0, 2}}},
};

static void larger_conv(trial *t)
{
    t->wants_every_gradient = true;
    try_conv(t, &larger[t->number]);
}

static const conv_shape of_resnets[] = {
    {{16, 1, 224, 224, 3}, 64, 1, {{1, 7, 7}, {1, 2, 2}, {0, 3, 3}}},
    {{16, 1, 56, 56, 64}, 64, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{16, 1, 56, 56, 64}, 256, 1, {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}}},
    {{16, 1, 14, 14, 256}, 256, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{16, 1, 28, 28, 256}, 256, 1, {{1, 3, 3}, {1, 2, 2}, {0, 1, 1}}},
    {{16, 1, 7, 7, 2048}, 512, 1, {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}}},
};

static void resnet_conv(trial *t)
{
    try_conv(t, &of_resnets[t->number]);
}

static void convnext_conv(trial *t)
{
    const int64_t side = 56 >> t->number, channels = 96 << t->number;
    const rn_window window = {{1, 7, 7}, {1, 1, 1}, {0, 3, 3}};

    try_conv(t, &(conv_shape){{16, 1, side, side, channels}, channels, channels, window});
}

static const rn_cases cases[] = {
    {"convolution with any window and groups", any_conv, 40, false},
    {"3x3 convolution with any padding", three_by_three_conv, 10, false},
    {"convolution of few channels", first_conv, 15, false},
    {"depthwise convolution", depthwise_conv, 12, false},
    {"depthwise convolution with the usual windows", usual_depthwise_conv, 24, false},
    {"larger convolutions", larger_conv, sizeof larger / sizeof *larger, false},
    {"a ResNet's convolutions", resnet_conv, sizeof of_resnets / sizeof *of_resnets, true},
    {"a ConvNeXt's depthwise convolutions", convnext_conv, 4, true},
    {0},
};

RN_OPERATION(conv, .operands = operands, .flops = flops, .cases = cases,
             .reference = {.room = room, .forward = forward, .backward = backward});
