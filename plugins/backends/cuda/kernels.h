/* Our own kernels: their arguments, and the calls that launch them.
 *
 * A kernel is plain C in kernels/, for the device and for the host's tests, in one of two forms.
 *  - A map calls NAME_at(arguments, i) for each i below a count, in no order.
 *  - A fold, for each j below a count, joins NAME_part(arguments, j, lane) of all LANES in a fixed
 *    order, and gives the result to NAME_done(arguments, j, result).
 * Neither uses atomics, so every result is the same from run to run. */
#ifndef CUDA_KERNELS_H
#define CUDA_KERNELS_H

#include "plugins/operations/axpby.h"
#include "plugins/operations/batch_norm.h"
#include "plugins/operations/binary.h"
#include "plugins/operations/conv.h"
#include "plugins/operations/cross_entropy.h"
#include "plugins/operations/dropout.h"
#include "plugins/operations/linear.h"
#include "plugins/operations/shift.h"
#include "plugins/operations/standardize.h"
#include "plugins/operations/transpose.h"
#include "plugins/operations/update.h"

#include <cuda_runtime_api.h>

/* Most maps take a quad of neighbouring elements at a time, which is one 16-byte access. */
enum { QUAD = 4, LANES = 256 };

static inline int64_t divide_up(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static inline int64_t quads_in(int64_t count)
{
    return divide_up(count, QUAD);
}

static inline int64_t quads_of(rn_extent activation)
{
    return rn_positions(activation) * quads_in(activation.c);
}

typedef struct __attribute__((aligned(16))) pair {
    double first, second;
} pair;

/* y = x where gate > 0, else 0: ReLU with the gate at x, and its gradient with the gate at y. */
typedef struct gating {
    int64_t count;
    const float *x, *gate;
    float *y;
} gating;

typedef struct swapping {
    uint8_t *one, *other;
    int64_t bytes;
} swapping;

/* Between float32 and bfloat16, or from float32 to itself. */
typedef struct conversion {
    int64_t count;
    const void *from;
    void *to;
    bool from_short, to_short, add;
} conversion;

/* A matrix and a vector with a value for each of its columns. */
typedef struct biasing {
    int64_t rows, columns;
    float *matrix;
    const float *bias;
    bool add;
} biasing;

/* Row r of the matrix belongs to strip r mod `strips`; `sums` has a row for each strip. */
typedef struct summing {
    int64_t rows, columns, strips;
    const float *matrix;
    float *sums;
} summing;

typedef struct totals {
    double count, first, second;
} totals;

/* A group is one channel of one split, and the arrays have a value for each group. */
typedef struct normalizing {
    rn_batch_norm op;
    bool pooled;
    rn_pool pool;
    int64_t strips;
    float *mean, *variance, *inverse_std, *scale; /* saved */
    pair *by_strip, *own;                         /* the rest is scratch */
    totals *shared;
    float *offset, *tilt; /* dx = scale dy - offset - tilt (x - mean) */
} normalizing;

enum { PIECE = 4 * LANES * QUAD };

typedef struct updating {
    rn_update op;
    rn_segment *pieces; /* the segments, cut to at most PIECE elements */
    int64_t piece_count;
    double *by_piece, *squares;
    double *clip;                    /* the gradient's factor; negative to withhold the update */
    float first_share, second_share; /* AdamW's */
} updating;

#define CUDA_MAPS(MAP) \
    MAP(swap_bytes, swapping) \
    MAP(convert, conversion) \
    MAP(spread_bias, biasing) \
    MAP(sum_strips, summing) \
    MAP(shift, rn_shift) \
    MAP(gate, gating) \
    MAP(axpby, rn_axpby) \
    MAP(dropout, rn_dropout) \
    MAP(transpose, rn_transpose) \
    MAP(standardize, rn_standardize) \
    MAP(max_pool, rn_pool) \
    MAP(unpool, rn_pool) \
    MAP(sum_inputs, normalizing) \
    MAP(settle_statistics, normalizing) \
    MAP(normalize, normalizing) \
    MAP(normalize_and_pool, normalizing) \
    MAP(sum_gradients, normalizing) \
    MAP(settle_gradients, normalizing) \
    MAP(input_gradient, normalizing) \
    MAP(judge_gradient, updating) \
    MAP(step, updating)

#define CUDA_FOLDS(FOLD) \
    FOLD(add_columns, summing, RN_SUM) \
    FOLD(join_strips, normalizing, RN_SUM) \
    FOLD(largest_logit, rn_cross_entropy, RN_MAX) \
    FOLD(exponentials, rn_cross_entropy, RN_SUM) \
    FOLD(row_loss, rn_cross_entropy, RN_SUM) \
    FOLD(record_loss, rn_cross_entropy, RN_SUM) \
    FOLD(square_piece, updating, RN_SUM) \
    FOLD(join_pieces, updating, RN_SUM)

#ifdef __cplusplus
extern "C" {
#endif

#define DECLARE_MAP(name, type) \
    cudaError_t launch_##name(cudaStream_t, int64_t count, const type *);
#define DECLARE_FOLD(name, type, how) DECLARE_MAP(name, type)
CUDA_MAPS(DECLARE_MAP)
CUDA_FOLDS(DECLARE_FOLD)

#ifdef __cplusplus
}
#endif

#endif
