/* A convolution or a linear layer in evaluation, with its neighbours folded in:
 *
 *   y = maxpool(activation(batchnorm(conv(x * gate) + bias) * scale + residual))
 *
 * All but the convolution is optional. There is no backward pass.
 *
 * With `is_int8`, x * gate is rounded to bytes by its coding, and the convolution is
 *
 *   weight_scale * (the sum of (byte - zero) * (weight - RN_WEIGHT_ZERO)) + weight_offset
 *
 * where the sum is exact. The input's steps are part of the weights. */
#ifndef RUNNER_OPERATIONS_FOLDED_CONV_H
#define RUNNER_OPERATIONS_FOLDED_CONV_H

#include "activation.h"
#include "window.h"

#include <math.h>

enum { RN_WEIGHT_ZERO = 128, RN_MOST_INT8_TERMS = 1 << 15 /* so that a sum fits 32 bits */ };

/* A coding is a row of steps and then a row of zeros, one of each for every channel. A byte stands
 * for (byte - zero) * step. */
static inline uint8_t rn_encode(float value, float step, float zero)
{
    return (uint8_t)fminf(fmaxf(rintf(value * (1 / step) + zero), 0), 255);
}

typedef struct rn_folded_conv {
    rn_extent in, convolved, out; /* the last two differ only by the pooling */
    rn_window window, pool;
    int64_t groups; /* 1 with `is_int8` */
    bool is_int8, has_gate, has_norm, scales, has_residual;
    bool has_pool; /* never with a residual */
    /* Each of these is bytes in place of floats. A coded x needs `is_int8`, and has no gate. */
    bool x_is_coded, residual_is_coded, y_is_coded;
    float eps;
    int32_t activation;
    rn_in x, residual;
    const float *gate; /* samples x in.c */
    rn_in weight;      /* out.c x taps x (in.c / groups) */
    const float *weight_scale, *weight_offset;
    const float *bias; /* or NULL */
    const float *norm_weight, *norm_bias, *running_mean, *running_var;
    const float *scale;
    const float *x_coding, *residual_coding, *y_coding;
    rn_out y;
    void *prepared, *scratch;
} rn_folded_conv;

/* How many products make one output. */
static inline int64_t rn_terms(const rn_folded_conv *op)
{
    return rn_taps(&op->window) * (op->in.c / op->groups);
}

/* All that lies between a channel's sum and the residual is sum * factor + shift. */
typedef struct rn_affine {
    double factor, shift;
} rn_affine;

static inline rn_affine rn_fold_channel(const rn_folded_conv *op, int64_t k)
{
    rn_affine line = {1, op->bias ? op->bias[k] : 0};

    if (op->is_int8)
        line = (rn_affine){op->weight_scale[k], line.shift + op->weight_offset[k]};
    if (op->has_norm) {
        const double gain = op->norm_weight[k] / sqrt((double)op->running_var[k] + op->eps);

        line = (rn_affine){line.factor * gain,
                           (line.shift - op->running_mean[k]) * gain + op->norm_bias[k]};
    }
    return op->scales ? (rn_affine){line.factor * op->scale[k], line.shift * op->scale[k]} : line;
}

extern const rn_operation rn_folded_conv_operation;
extern const rn_cases rn_folded_conv_cases[];

#endif
