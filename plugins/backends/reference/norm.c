/* Batch normalization, then the residual, ReLU and max pooling, one after the other.
 *
 * `saved` holds each channel's statistics, then the pooling's winners. `scratch` holds what goes
 * into the pooling, or its gradient. */
#include "kernels.h"

#include <math.h>

typedef struct statistics {
    double mean, inverse_std;
} statistics;

size_t reference_norm_saved(rn_backend *backend, const rn_norm *op)
{
    (void)backend;
    return (size_t)op->in.c * sizeof(statistics) + (op->pool ? (size_t)rn_volume(op->out) : 0);
}

size_t reference_norm_scratch(rn_backend *backend, const rn_norm *op)
{
    (void)backend;
    return op->pool ? (size_t)rn_volume(op->in) * sizeof(float) : 0;
}

static rn_pool pooling_of(const rn_norm *op)
{
    return (rn_pool){.in = op->in,
                     .out = op->out,
                     .window = *op->pool,
                     .x = op->scratch,
                     .y = op->y,
                     .winners = (uint8_t *)((statistics *)op->saved + op->in.c),
                     .dy = op->dy,
                     .dx = op->scratch};
}

static void blend(float *running, double latest, double momentum)
{
    *running = (float)((1 - momentum) * *running + momentum * latest);
}

static statistics measure(const rn_norm *op, int64_t c)
{
    const double count = (double)rn_positions(op->in);
    double sum = 0, squares = 0;

    if (!op->training)
        return (statistics){op->running_mean[c], 1 / sqrt((double)op->running_var[c] + op->eps)};
    for (int64_t i = c; i < rn_volume(op->in); i += op->in.c)
        sum += op->x[i];
    const double mean = sum / count;

    for (int64_t i = c; i < rn_volume(op->in); i += op->in.c)
        squares += (op->x[i] - mean) * (op->x[i] - mean);
    blend(&op->running_mean[c], mean, op->momentum);
    blend(&op->running_var[c], squares / fmax(count - 1, 1), op->momentum);
    return (statistics){mean, 1 / sqrt(squares / count + op->eps)};
}

static double standardized(const rn_norm *op, int64_t i, int64_t c)
{
    const statistics *channel = (const statistics *)op->saved + c;

    return (op->x[i] - channel->mean) * channel->inverse_std;
}

static double normalized(const rn_norm *op, int64_t i, int64_t c)
{
    return standardized(op, i, c) * op->weight[c] + op->bias[c];
}

void reference_norm_forward(rn_backend *backend, const rn_norm *op)
{
    statistics *saved = op->saved;
    float *y = op->pool ? op->scratch : op->y;

    for (int64_t c = 0; c < op->in.c; c++) {
        if (!op->replay)
            saved[c] = measure(op, c);
        for (int64_t i = c; i < rn_volume(op->in); i += op->in.c) {
            const double value = normalized(op, i, c) + (op->residual ? op->residual[i] : 0);

            y[i] = op->relu && value <= 0 ? 0 : (float)value;
        }
    }
    if (op->pool) {
        const rn_pool pooling = pooling_of(op);

        reference_pool_forward(backend, &pooling);
    }
}

/* The gradient of what goes into the ReLU. */
static double gated(const rn_norm *op, int64_t i, int64_t c)
{
    const float *dy = op->pool ? op->scratch : op->dy;

    if (op->relu && (op->residual ? op->y[i] : normalized(op, i, c)) <= 0)
        return 0;
    return dy[i];
}

static void backward_channel(const rn_norm *op, int64_t c)
{
    const double count = (double)rn_positions(op->in);
    const double scale = op->weight[c] * ((const statistics *)op->saved)[c].inverse_std;
    double dweight = 0, dbias = 0;

    for (int64_t i = c; i < rn_volume(op->in); i += op->in.c) {
        dweight += gated(op, i, c) * standardized(op, i, c);
        dbias += gated(op, i, c);
    }
    for (int64_t i = c; i < rn_volume(op->in); i += op->in.c) {
        const double gradient = gated(op, i, c);
        const double through_statistics =
            op->training ? (dbias + dweight * standardized(op, i, c)) / count : 0;

        if (op->dx)
            op->dx[i] = (float)(scale * (gradient - through_statistics));
        if (op->dresidual)
            op->dresidual[i] = (float)gradient;
    }
    if (op->dweight)
        op->dweight[c] += (float)dweight;
    if (op->dbias)
        op->dbias[c] += (float)dbias;
}

void reference_norm_backward(rn_backend *backend, const rn_norm *op)
{
    if (op->pool) {
        const rn_pool pooling = pooling_of(op);

        reference_pool_backward(backend, &pooling);
    }
    for (int64_t c = 0; c < op->in.c; c++)
        backward_channel(op, c);
}
