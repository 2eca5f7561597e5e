/* The arguments of the operations that a back end supplies.
 *
 * Pointers are into back-end memory unless noted. One struct serves a forward operation and its
 * backward one, in which `dx` is the gradient of `x`, and so on. A NULL gradient is not wanted.
 * Gradients of parameters are added to; those of activations are overwritten. */
#ifndef RUNNER_PRIVATE_OPERATIONS_H
#define RUNNER_PRIVATE_OPERATIONS_H

#include <runner/private/extent.h>

#include <stdbool.h>
#include <stddef.h>

/* A sliding window; each array is time, height, width. */
typedef struct rn_window {
    int64_t kernel[3], stride[3], pad[3];
} rn_window;

static inline int64_t rn_taps(const rn_window *window)
{
    return window->kernel[0] * window->kernel[1] * window->kernel[2];
}

typedef struct rn_conv {
    rn_extent in, out;
    rn_window window;
    int64_t groups;
    const float *x;
    const float *weight; /* out.c x taps x (in.c / groups) */
    const float *bias;   /* or NULL */
    float *y;
    const float *dy;
    float *dx, *dweight, *dbias;
    bool add_to_dx;
    void *scratch; /* of the size that `conv_scratch` gave */
} rn_conv;

/* A tap's number must fit a byte, and one value is set aside for "none". */
enum { RN_MAX_POOL_TAPS = 255, RN_NO_TAP = 255 };

/* Max pooling takes the first of equal values; an average counts the padding as zeros. */
typedef struct rn_pool {
    rn_extent in, out;
    rn_window window;
    bool average;
    const float *x;
    float *y;
    uint8_t *winners; /* max pooling: the tap chosen for each output; NULL if no backward follows */
    const float *dy;
    float *dx;
} rn_pool;

/* y = maxpool(relu(batchnorm(x) + residual)), where each step after the first is optional.
 * Pooling comes only with `relu` and never with `residual`. */
typedef struct rn_norm {
    rn_extent in, out;
    bool training; /* use the batch's statistics, and fold them into the running ones */
    bool replay;   /* make y again from `saved`, with no scratch; never with pooling */
    float eps, momentum;
    bool relu;
    const rn_window *pool; /* on the host */
    const float *x, *residual, *weight, *bias;
    float *running_mean, *running_var;
    float *y;    /* read by the backward pass only if there are both `residual` and `relu` */
    void *saved; /* `norm_saved` bytes, from the forward pass for the backward pass */
    const float *dy;
    float *dx, *dresidual, *dweight, *dbias;
    void *scratch; /* `norm_scratch` bytes */
} rn_norm;

typedef struct rn_linear {
    int64_t rows, inputs, outputs;
    const float *x;
    const float *weight; /* outputs x inputs */
    const float *bias;   /* or NULL */
    float *y;
    const float *dy;
    float *dx, *dweight, *dbias;
} rn_linear;

/* y = x where gate > 0, else 0: ReLU with the gate at x, and its gradient with the gate at y. */
typedef struct rn_gate {
    int64_t count;
    const float *x, *gate;
    float *y;
} rn_gate;

/* y = a * y + b * x. If a is 0, y is not read. */
typedef struct rn_axpby {
    int64_t count;
    float a, b;
    const float *x;
    float *y;
} rn_axpby;

/* Zeroes element i if the top 24 bits of rn_scramble(key + i), as a fraction, are under `rate`,
 * and scales the others by 1 / (1 - rate). It is its own backward pass. */
typedef struct rn_dropout {
    int64_t count;
    float rate;
    uint64_t key;
    const float *x;
    float *y;
} rn_dropout;

/* Turns `count` matrices of rows x columns into columns x rows. */
typedef struct rn_transpose {
    int64_t count, rows, columns;
    const float *x;
    float *y;
} rn_transpose;

/* y = (x - mean[c]) / std[c] over outer x channels x inner bytes. */
typedef struct rn_standardize {
    int64_t outer, channels, inner;
    const uint8_t *x;
    const float *mean, *std;
    float *y;
} rn_standardize;

/* Lives on the device, so that no step has to wait for the host. */
typedef struct rn_health {
    float loss;
    float gradient_norm;
    int64_t bad_step; /* the first step, from 1, with a loss or gradient that is not finite */
} rn_health;

/* PyTorch's cross_entropy with mean reduction. */
typedef struct rn_cross_entropy {
    int64_t rows, classes;
    const float *logits;
    const int32_t *labels;
    const float *targets;       /* rows x classes probabilities in place of the labels, or NULL */
    const float *class_weights; /* or NULL */
    float smoothing;
    float *dlogits;
    float gradient_scale;
    int64_t step; /* for health->bad_step; 0 to leave that alone */
    rn_health *health;
} rn_cross_entropy;

enum { RN_SGD = 0, RN_ADAMW = 1 };

typedef struct rn_segment {
    int64_t first, count;
    float rate_factor, weight_decay;
} rn_segment;

/* Measures and clips the gradient, steps the optimizer and zeroes the gradient. Once
 * health->bad_step is set, by this call or before, it changes nothing. */
typedef struct rn_update {
    int32_t optimizer;
    bool nesterov;
    double rate, momentum, beta1, beta2, eps;
    double clip_norm; /* 0 for none */
    int64_t number;   /* of this update, from 1 */
    int64_t step;
    const rn_segment *segments; /* on the host */
    int64_t segment_count;
    float *weights, *gradients, *first_moment, *second_moment;
    rn_health *health;
} rn_update;

#endif
