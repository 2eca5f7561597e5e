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

enum { RN_SUM, RN_MAX };

/* Lets an operation take its totals over several ranks. `combine` replaces `values`, in back-end
 * memory, by their sum or maximum over those ranks. It is NULL if the operation is on its own.
 * The other ranks wait, so an operation makes the same calls whatever its data and its rows. */
typedef struct rn_across {
    void (*combine)(void *context, double *values, int64_t count, int32_t how);
    void *context;
} rn_across;

static inline void rn_combine(rn_across across, double *values, int64_t count, int32_t how)
{
    if (across.combine)
        across.combine(across.context, values, count, how);
}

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
 * Pooling comes only with `relu` and never with `residual`.
 *
 * With `splits` above 1, which comes only with `training`, sample j is normalised among those of
 * split j mod `splits`. Splits may be uneven or empty. Each folds its statistics into its own row
 * of `split_mean` and `split_var`, and the running ones become their aggregate: the mean of the
 * means, and the mean of the variances plus the variance of the means.
 *
 * With `across`, which likewise comes only with `training`, the statistics are those of all the
 * ranks' samples, and in.n may be 0. The gradients of weight and bias stay this rank's share. */
typedef struct rn_norm {
    rn_extent in, out;
    bool training; /* use the batch's statistics, and fold them into the running ones */
    bool replay;   /* make y again from `saved`, with no scratch; never with pooling */
    float eps, momentum;
    bool relu;
    const rn_window *pool; /* on the host */
    const float *x, *residual, *weight, *bias;
    float *running_mean, *running_var;
    int64_t splits;
    float *split_mean, *split_var; /* splits x channels */
    rn_across across;
    float *y;    /* read by the backward pass only if there are both `residual` and `relu` */
    void *saved; /* `norm_saved` bytes, from the forward pass for the backward pass */
    const float *dy;
    float *dx, *dresidual, *dweight, *dbias;
    void *scratch; /* `norm_scratch` bytes */
} rn_norm;

static inline int64_t rn_splits(const rn_norm *norm)
{
    return norm->splits > 1 ? norm->splits : 1;
}

typedef struct rn_linear {
    int64_t rows, inputs, outputs;
    const float *x;
    const float *weight; /* outputs x inputs */
    const float *bias;   /* or NULL */
    float *y;
    const float *dy;
    float *dx, *dweight, *dbias;
    bool add_to_y;
} rn_linear;

/* Within each sample, channels [0, fold) take the next frame's values and [fold, 2 fold) the
 * previous frame's, or zeros where there is none; the rest are copied. `backward` swaps next and
 * previous, which gives the gradient. */
typedef struct rn_shift {
    rn_extent extent;
    int64_t fold;
    bool backward, add_to_y;
    const float *x;
    float *y;
} rn_shift;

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

/* PyTorch's cross_entropy, summed over the rows and divided by `divisor`.
 *
 * The logits are the classes [first_class, first_class + classes) of `all_classes`. If that is not
 * all of them, `across` leads to the ranks with the rest of these rows, and the ranks' losses add
 * up to the whole. Labels and class weights count all classes; targets are cut like the logits. */
typedef struct rn_cross_entropy {
    int64_t rows, classes, first_class, all_classes;
    double divisor;
    const float *logits;
    const int32_t *labels;
    const float *targets;       /* rows x classes probabilities in place of the labels, or NULL */
    const float *class_weights; /* or NULL */
    float smoothing;
    float *dlogits;
    float gradient_scale;
    int64_t step; /* for health->bad_step; 0 to leave that alone */
    rn_health *health;
    bool add_to_loss;
    rn_across across;
    double *scratch; /* 3 x rows */
} rn_cross_entropy;

enum { RN_SGD = 0, RN_ADAMW = 1 };

typedef struct rn_segment {
    int64_t first, count;
    float rate_factor, weight_decay;
    bool is_copy; /* another rank counts it in the gradient's norm */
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
    rn_across across; /* for the squared norm, which is shared even after a bad step */
} rn_update;

#endif
