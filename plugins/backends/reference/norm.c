/* Batch normalization, then the residual, ReLU and max pooling, one after the other.
 *
 * A group is one channel of one split. `saved` holds each group's statistics, then the pooling's
 * winners. `scratch` holds each group's totals, then the pooling's input or its gradient. */
#include "kernels.h"

#include <math.h>
#include <string.h>

typedef struct statistics {
    double mean, inverse_std;
} statistics;

typedef struct totals {
    double count, first, second;
} totals;

static int64_t group_count(const rn_norm *op)
{
    return rn_splits(op) * op->in.c;
}

static int64_t group_of(const rn_norm *op, int64_t i)
{
    const int64_t sample = i / (op->in.t * op->in.h * op->in.w * op->in.c);

    return sample % rn_splits(op) * op->in.c + i % op->in.c;
}

size_t reference_norm_saved(rn_backend *backend, const rn_norm *op)
{
    const size_t winners = op->pool ? (size_t)rn_volume(op->out) : 0;

    (void)backend;
    return (size_t)group_count(op) * sizeof(statistics) + winners;
}

size_t reference_norm_scratch(rn_backend *backend, const rn_norm *op)
{
    const size_t unpooled = op->pool ? (size_t)rn_volume(op->in) : 0;

    (void)backend;
    return (size_t)group_count(op) * sizeof(totals) + unpooled * sizeof(float);
}

static float *unpooled_of(const rn_norm *op)
{
    return (float *)((totals *)op->scratch + group_count(op));
}

static rn_pool pooling_of(const rn_norm *op)
{
    return (rn_pool){.in = op->in,
                     .out = op->out,
                     .window = *op->pool,
                     .x = unpooled_of(op),
                     .y = op->y,
                     .winners = (uint8_t *)((statistics *)op->saved + group_count(op)),
                     .dy = op->dy,
                     .dx = unpooled_of(op)};
}

static totals *clear_totals(const rn_norm *op)
{
    return memset(op->scratch, 0, (size_t)group_count(op) * sizeof(totals));
}

static void add_terms(totals *group, double first, double second)
{
    group->count++;
    group->first += first;
    group->second += second;
}

static void share_totals(const rn_norm *op)
{
    rn_combine(op->across, op->scratch, 3 * group_count(op), RN_SUM);
}

static void blend(float *running, double latest, double momentum)
{
    *running = (float)((1 - momentum) * *running + momentum * latest);
}

static void aggregate_splits(const rn_norm *op, int64_t c)
{
    const double splits = (double)op->splits;
    double mean = 0, variance = 0;

    for (int64_t g = c; g < group_count(op); g += op->in.c)
        mean += op->split_mean[g] / splits;
    for (int64_t g = c; g < group_count(op); g += op->in.c)
        variance += (op->split_var[g] + pow(op->split_mean[g] - mean, 2)) / splits;
    op->running_mean[c] = (float)mean;
    op->running_var[c] = (float)variance;
}

static void use_batch_statistics(const rn_norm *op, statistics *saved)
{
    float *means = op->splits > 1 ? op->split_mean : op->running_mean;
    float *variances = op->splits > 1 ? op->split_var : op->running_var;
    totals *sums = clear_totals(op);

    for (int64_t i = 0; i < rn_volume(op->in); i++)
        add_terms(&sums[group_of(op, i)], op->x[i], (double)op->x[i] * op->x[i]);
    share_totals(op);
    for (int64_t g = 0; g < group_count(op); g++) {
        const double count = sums[g].count;

        if (count == 0)
            continue;
        const double mean = sums[g].first / count;
        const double variance = fdim(sums[g].second / count, mean * mean);

        blend(&means[g], mean, op->momentum);
        blend(&variances[g], variance * count / fmax(count - 1, 1), op->momentum);
        saved[g] = (statistics){mean, 1 / sqrt(variance + op->eps)};
    }
    for (int64_t c = 0; op->splits > 1 && c < op->in.c; c++)
        aggregate_splits(op, c);
}

static void use_running_statistics(const rn_norm *op, statistics *saved)
{
    for (int64_t c = 0; c < op->in.c; c++)
        saved[c] =
            (statistics){op->running_mean[c], 1 / sqrt((double)op->running_var[c] + op->eps)};
}

/* An element of x on its way through the layer. */
typedef struct element {
    int64_t group;
    double standardized, normalized, slope;
} element;

static element element_at(const rn_norm *op, int64_t i)
{
    const int64_t group = group_of(op, i), c = i % op->in.c;
    const statistics saved = ((const statistics *)op->saved)[group];
    const double standardized = (op->x[i] - saved.mean) * saved.inverse_std;

    return (element){group, standardized, standardized * op->weight[c] + op->bias[c],
                     op->weight[c] * saved.inverse_std};
}

void reference_norm_forward(rn_backend *backend, const rn_norm *op)
{
    float *y = op->pool ? unpooled_of(op) : op->y;

    if (!op->replay)
        (op->training ? use_batch_statistics : use_running_statistics)(op, op->saved);
    for (int64_t i = 0; i < rn_volume(op->in); i++) {
        const double value = element_at(op, i).normalized + (op->residual ? op->residual[i] : 0);

        y[i] = op->relu && value <= 0 ? 0 : (float)value;
    }
    if (op->pool) {
        const rn_pool pooling = pooling_of(op);

        reference_pool_forward(backend, &pooling);
    }
}

/* The gradient of what goes into the ReLU. */
static double gated(const rn_norm *op, int64_t i, element e)
{
    const float *dy = op->pool ? unpooled_of(op) : op->dy;

    return op->relu && (op->residual ? op->y[i] : e.normalized) <= 0 ? 0 : dy[i];
}

static void add_parameter_gradients(const rn_norm *op, const totals *sums)
{
    for (int64_t g = 0; g < group_count(op); g++) {
        if (op->dbias)
            op->dbias[g % op->in.c] += (float)sums[g].first;
        if (op->dweight)
            op->dweight[g % op->in.c] += (float)sums[g].second;
    }
}

void reference_norm_backward(rn_backend *backend, const rn_norm *op)
{
    totals *sums = clear_totals(op);

    if (op->pool) {
        const rn_pool pooling = pooling_of(op);

        reference_pool_backward(backend, &pooling);
    }
    for (int64_t i = 0; i < rn_volume(op->in); i++) {
        const element e = element_at(op, i);

        add_terms(&sums[e.group], gated(op, i, e), gated(op, i, e) * e.standardized);
    }
    add_parameter_gradients(op, sums);
    share_totals(op);
    for (int64_t i = 0; i < rn_volume(op->in); i++) {
        const element e = element_at(op, i);
        const totals group = sums[e.group];
        const double gradient = gated(op, i, e);
        const double through_statistics =
            op->training ? (group.first + group.second * e.standardized) / group.count : 0;

        if (op->dx)
            op->dx[i] = (float)(e.slope * (gradient - through_statistics));
        if (op->dresidual)
            op->dresidual[i] = (float)gradient;
    }
}
