/* Batch normalization, and what is fused into it. */
#ifndef RUNNER_OPERATIONS_BATCH_NORM_H
#define RUNNER_OPERATIONS_BATCH_NORM_H

#include "activation.h"
#include "pool.h"

/* y = maxpool(activation(batchnorm(x) + residual)), where each step after the first is optional.
 * Pooling comes only with ReLU and never with a residual.
 *
 * With `splits` above 1, which comes only with `training`, sample j is normalised among those of
 * split j mod `splits`. Splits may be uneven or empty. Each folds its statistics into its own row
 * of `split_mean` and `split_var`, and the running ones become their aggregate: the mean of the
 * means, and the mean of the variances plus the variance of the means.
 *
 * With `across`, which likewise comes only with `training`, the statistics are those of all the
 * ranks' samples, and in.n may be 0. The gradients of weight and bias stay this rank's share. */
typedef struct rn_batch_norm {
    rn_extent in, out;
    bool training; /* use the batch's statistics, and fold them into the running ones */
    bool replay;   /* make y again from `saved`, with no scratch; never with pooling */
    float eps, momentum;
    bool has_residual, has_pool;
    int32_t activation;
    rn_window pool;
    rn_in x, residual;
    const float *weight, *bias;
    float *running_mean, *running_var;
    int64_t splits;
    float *split_mean, *split_var; /* splits x channels */
    rn_across across;
    rn_out y;
    void *saved;
    rn_in dy;
    rn_out dx, dresidual;
    float *dweight, *dbias;
    void *scratch;
} rn_batch_norm;

static inline int64_t rn_splits(const rn_batch_norm *norm)
{
    return norm->splits > 1 ? norm->splits : 1;
}

extern const rn_operation rn_batch_norm_operation;

#endif
