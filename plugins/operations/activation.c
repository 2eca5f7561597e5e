#include "activation.h"

#include "trial/trial.h"

#include <math.h>

static rn_operands operands(void *arguments)
{
    rn_activation *op = arguments;
    const bool is_relu = op->function == RN_RELU;

    return (rn_operands){.items = {
                             {"x", RN_INPUT, &op->x, op->count, &op->dx, .kept = !is_relu},
                             {"y", RN_OUTPUT, &op->y, op->count, &op->dy, .kept = is_relu},
                         }};
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double hard_sigmoid(double x)
{
    return x <= -3 ? 0 : x >= 3 ? 1 : x / 6 + 0.5;
}

static double normal_below(double x)
{
    return erfc(-x * M_SQRT1_2) / 2;
}

double rn_activate(int32_t function, double x)
{
    switch (function) {
    case RN_RELU:
        return x <= 0 ? 0 : x;
    case RN_GELU:
        return x * normal_below(x);
    case RN_SILU:
        return x * sigmoid(x);
    case RN_HARD_SWISH:
        return x * hard_sigmoid(x);
    case RN_HARD_SIGMOID:
        return hard_sigmoid(x);
    case RN_SIGMOID:
        return sigmoid(x);
    case RN_TANH:
        return tanh(x);
    default:
        return x;
    }
}

double rn_slope_of(int32_t function, double x)
{
    switch (function) {
    case RN_RELU:
        return x <= 0 ? 0 : 1;
    case RN_GELU:
        return normal_below(x) + x * exp(-x * x / 2) / sqrt(2 * M_PI);
    case RN_SILU:
        return sigmoid(x) * (1 + x * sigmoid(-x));
    case RN_HARD_SWISH:
        return x <= -3 ? 0 : x >= 3 ? 1 : x / 3 + 0.5;
    case RN_HARD_SIGMOID:
        return x <= -3 || x >= 3 ? 0 : 1.0 / 6;
    case RN_SIGMOID:
        return sigmoid(x) * sigmoid(-x);
    case RN_TANH:
        return 1 - tanh(x) * tanh(x);
    default:
        return 1;
    }
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    (void)backend;
    for (int64_t i = 0; i < op->count; i++)
        op->y.f32[i] = (float)rn_activate(op->function, op->x.f32[i]);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;
    const float *at = op->function == RN_RELU ? op->y.f32 : op->x.f32;

    (void)backend;
    for (int64_t i = 0; i < op->count; i++)
        op->dx.f32[i] = (float)(op->dy.f32[i] * rn_slope_of(op->function, at[i]));
}

/* ---- Cases ---- */

static rn_activation plan_activation(trial *t, int64_t count)
{
    const int32_t function = RN_RELU + (int32_t)(t->number % (RN_FUNCTIONS - RN_RELU));

    set_subject(t, "function %d of %d values", function, (int)count);
    return (rn_activation){.count = count, .function = function};
}

static void any_activation(trial *t)
{
    static const float edges[] = {0, -3, 3};
    rn_activation op = plan_activation(t, pick(t, 3, toss(t) ? 40 : 40000));
    const double spread = toss(t) ? 5 : 120;
    float *x = uniform(t, "x", op.count, -spread, spread);

    for (int i = 0; i < 3; i++)
        poke(t, x, i, edges[i]);
    op.x.f32 = x;
    try_both_passes(t, &op);
}

static void activation_of_nan(trial *t)
{
    rn_activation op = plan_activation(t, 40);
    float *x = noise(t, "x", op.count);

    poke(t, x, pick(t, 0, op.count - 1), NAN);
    op.x.f32 = x;
    try_forward(t, &op);
}

static void large_activation(trial *t)
{
    rn_activation op = plan_activation(t, 1 << 23);

    try_both_passes(t, &op);
}

static const rn_cases cases[] = {
    {"activations", any_activation, 35, false},
    {"activations of NaN", activation_of_nan, 7, false},
    {"activations of a large batch", large_activation, 7, true},
    {0},
};

RN_OPERATION(activation, .operands = operands, .cases = cases,
             .reference = {.forward = forward, .backward = backward});
