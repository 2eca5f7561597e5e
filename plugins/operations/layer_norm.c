#include "layer_norm.h"

#include "trial/trial.h"

#include <math.h>

static rn_operands operands(void *arguments)
{
    rn_layer_norm *op = arguments;
    const int64_t count = op->rows * op->channels;

    return (rn_operands){
        .items = {
            {"x", RN_INPUT, &op->x, count, &op->dx, .kept = true, .adds = &op->add_to_dx},
            {"weight", RN_WEIGHT, &op->weight, op->channels, &op->dweight, .dtype = RN_F32},
            {"bias", RN_WEIGHT, &op->bias, op->channels, &op->dbias, .dtype = RN_F32},
            {"y", RN_OUTPUT, &op->y, count, .gradient = &op->dy},
            {"saved", RN_SAVED, .field = &op->saved},
            {"scratch", RN_SCRATCH, .field = &op->scratch},
        }};
}

typedef struct statistics {
    double mean, inverse_std;
} statistics;

static statistics statistics_of(const rn_layer_norm *op, const float *x)
{
    double mean = 0, variance = 0;

    for (int64_t c = 0; c < op->channels; c++)
        mean += x[c] / (double)op->channels;
    for (int64_t c = 0; c < op->channels; c++)
        variance += (x[c] - mean) * (x[c] - mean) / (double)op->channels;
    return (statistics){mean, 1 / sqrt(variance + op->eps)};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_layer_norm *op = arguments;

    (void)backend;
    for (int64_t first = 0; first < op->rows * op->channels; first += op->channels) {
        const float *x = op->x.f32 + first;
        const statistics row = statistics_of(op, x);

        for (int64_t c = 0; c < op->channels; c++)
            op->y.f32[first + c] =
                (float)((x[c] - row.mean) * row.inverse_std * op->weight[c] + op->bias[c]);
    }
}

static void backward_row(const rn_layer_norm *op, const float *x, const float *dy, float *dx)
{
    const statistics row = statistics_of(op, x);
    double through_mean = 0, through_variance = 0;

    for (int64_t c = 0; c < op->channels; c++) {
        const double standardized = (x[c] - row.mean) * row.inverse_std;
        const double share = (double)dy[c] * op->weight[c] / (double)op->channels;

        through_mean += share;
        through_variance += share * standardized;
        if (op->dweight)
            op->dweight[c] += (float)(dy[c] * standardized);
        if (op->dbias)
            op->dbias[c] += dy[c];
    }
    for (int64_t c = 0; dx && c < op->channels; c++) {
        const double standardized = (x[c] - row.mean) * row.inverse_std;
        const double slope =
            (double)dy[c] * op->weight[c] - through_mean - through_variance * standardized;

        dx[c] = (float)(slope * row.inverse_std + (op->add_to_dx ? dx[c] : 0));
    }
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_layer_norm *op = arguments;

    (void)backend;
    for (int64_t first = 0; first < op->rows * op->channels; first += op->channels)
        backward_row(op, op->x.f32 + first, op->dy.f32 + first,
                     op->dx.f32 ? op->dx.f32 + first : NULL);
}

/* ---- Cases ---- */

static rn_layer_norm plan_norm(trial *t, int64_t rows, int64_t channels)
{
    set_subject(t, "%d rows of %d channels", (int)rows, (int)channels);
    return (rn_layer_norm){.rows = rows, .channels = channels, .eps = 1e-3f};
}

static void any_norm(trial *t)
{
    const int64_t rows = pick(t, 1, 300);
    rn_layer_norm op = plan_norm(t, rows, t->number == 1 ? 1 : pick(t, 4, 200));

    /* A large mean must not cancel the variance away. */
    if (t->number % 3 == 2)
        op.x.f32 = uniform(t, "x", op.rows * op.channels, 19, 21);
    try_both_passes(t, &op);
}

static void large_norm(trial *t)
{
    rn_layer_norm op =
        t->number ? plan_norm(t, (int64_t)16 * 56 * 56, 96) : plan_norm(t, (int64_t)16 * 257, 384);

    try_both_passes(t, &op);
}

static const rn_cases cases[] = {
    {"layer norm", any_norm, 24, false},
    {"layer norm of a large batch", large_norm, 2, true},
    {0},
};

RN_OPERATION(layer_norm, .operands = operands, .cases = cases,
             .reference = {.forward = forward, .backward = backward});
