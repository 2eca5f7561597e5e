/* What a block's batch norms work out once for each plane of channels. */
#include "block.h"

#include <math.h>

static plane_norm norm_with(const rn_batch_norm *op, int64_t plane, vector mean, vector variance)
{
    const int64_t c = plane * LANES, left = op->in.c - c;
    plane_norm norm = {.mean = mean};

    for (int lane = 0; lane < LANES; lane++)
        norm.inverse_std[lane] = 1 / sqrtf(variance[lane] + op->eps);
    norm.scale = load_some(op->weight + c, left) * norm.inverse_std;
    norm.shift = load_some(op->bias + c, left) - mean * norm.scale;
    return norm;
}

static void blend(float *running, vector latest, float momentum, int64_t left)
{
    store_some(running, (1 - momentum) * load_some(running, left) + momentum * latest, left);
}

plane_norm norm_by_batch(const rn_batch_norm *op, int64_t plane, vector mean, vector variance)
{
    const int64_t c = plane * LANES, left = op->in.c - c, count = rn_positions(op->in);
    const float unbiased = (float)((double)count / (double)most(1, count - 1));

    variance = at_least(variance, 0); /* rounding can leave it just under */
    blend(op->running_mean + c, mean, op->momentum, left);
    blend(op->running_var + c, unbiased * variance, op->momentum, left);
    return norm_with(op, plane, mean, variance);
}

plane_norm norm_by_history(const rn_batch_norm *op, int64_t plane)
{
    const int64_t c = plane * LANES, left = op->in.c - c;

    return norm_with(op, plane, load_some(op->running_mean + c, left),
                     load_some(op->running_var + c, left));
}

void find_slope_and_offset(const rn_batch_norm *op, int64_t plane, plane_norm *norm, vector g,
                           vector g_z)
{
    const int64_t c = plane * LANES, left = op->in.c - c;
    const float share = op->training ? -1 / (float)rn_positions(op->in) : 0;

    if (op->dweight)
        add_some(op->dweight + c, g_z * norm->inverse_std, left);
    if (op->dbias)
        add_some(op->dbias + c, g, left);
    norm->slope = share * g_z * norm->inverse_std * norm->inverse_std;
    norm->offset = share * g - norm->slope * norm->mean;
}
