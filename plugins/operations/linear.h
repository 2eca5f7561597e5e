/* y = x weight' + bias. With the layers that may be fused around it, that becomes
 *
 *   y = drop_path((activation(x) weight' + bias) * scale) + residual
 *
 * The activation belongs to the layer that reads its result, since the backward pass then needs x
 * alone, for both the slope and dweight. */
#ifndef RUNNER_OPERATIONS_LINEAR_H
#define RUNNER_OPERATIONS_LINEAR_H

#include "activation.h"
#include "dropout.h"

/* As in rn_dropout, with a run of so many rows. With no rows, nothing is dropped. */
typedef struct rn_drop_path {
    int64_t rows;
    float rate;
    uint64_t key;
} rn_drop_path;

typedef struct rn_linear {
    int64_t rows, inputs, outputs;
    int32_t activation;
    bool scales, has_residual;
    rn_drop_path path;
    rn_in x;
    rn_in weight;       /* outputs x inputs */
    const float *bias;  /* or NULL */
    const float *scale; /* one for each output */
    rn_in residual;
    rn_out y;
    rn_in dy;
    rn_out dx, dresidual;
    float *dweight, *dbias, *dscale;
    bool add_to_y, add_to_dresidual;
    void *scratch;
} rn_linear;

static inline bool rn_is_plain_linear(const rn_linear *op)
{
    return op->activation == RN_IDENTITY && !op->scales && !op->has_residual && !op->path.rows;
}

static inline bool rn_drops_row(const rn_linear *op, int64_t row)
{
    return op->path.rows && rn_is_dropped(op->path.key, row / op->path.rows, op->path.rate);
}

extern const rn_operation rn_linear_operation;

#endif
