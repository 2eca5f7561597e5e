/* Our own kernels, and the calls that launch them.
 *
 * A kernel is plain C in kernels/, for the device and for the host's tests. Its kind says which
 * functions it has, and what the launch's count means. Each also takes the arguments and the form.
 *  - A map calls NAME_at(i) for each i below the count, in no order.
 *  - A walk calls NAME_rows(share) for each thread of a tiling, which has so many blocks.
 *  - A tally is a walk that returns two sums for each column. Each block adds up its threads'.
 *  - A sweep gives each of so many rows to a `team` of threads. It joins their NAME_part(row,
 * lane), and then all of them call NAME_finish(row, lane, result).
 *  - A fold, for each j below the count, joins NAME_part(j, lane) of so many lanes in double
 *    precision, and gives the result to NAME_done(j, result).
 * None uses atomics, and all join in a fixed order, so results are the same from run to run. */
#ifndef CUDA_KERNELS_H
#define CUDA_KERNELS_H

#include "arguments.h"

#include <cuda_runtime_api.h>

/* A block joins the strips of four neighbouring columns, so that it reads whole sectors. */
enum { JOIN_LANES = LANES / 4 };

/* Beside RN_SUM and RN_MAX: joins a maximum, and a sum of exponentials that is relative to it. */
enum { EXPONENTIAL_SUM = RN_MAX + 1 };

/* The last column says whether it is compiled for the whole forms too. */
#define CUDA_MAPS(MAP) \
    MAP(swap_bytes, swapping, false) \
    MAP(convert, rn_conversion, false) \
    MAP(copy_rows, copying, false) \
    MAP(transpose, rn_transpose, false) \
    MAP(shift, rn_shift, false) \
    MAP(activate, activating, true) \
    MAP(axpby, rn_axpby, false) \
    MAP(dropout, rn_dropout, false) \
    MAP(standardize, rn_standardize, false) \
    MAP(combine, combining, true) \
    MAP(spread_mean, rn_token_mean, false) \
    MAP(find_shares, resizing, false) \
    MAP(resize, resizing, false) \
    MAP(unresize, resizing, false) \
    MAP(multiply, product, false) \
    MAP(prepare_weights, preparing, false) \
    MAP(join_branch, branching, false) \
    MAP(pool, rn_pool, false) \
    MAP(unpool, rn_pool, true) \
    MAP(settle_statistics, normalizing, false) \
    MAP(normalize_and_pool, normalizing, true) \
    MAP(settle_gradients, normalizing, false) \
    MAP(judge_gradient, updating, false) \
    MAP(step, updating, false)

#define CUDA_WALKS(WALK) \
    WALK(normalize, normalizing) \
    WALK(input_gradient, normalizing)

#define CUDA_TALLIES(TALLY) \
    TALLY(sum_rows, summing) \
    TALLY(split_branch, branching) \
    TALLY(sum_row_gradients, row_normalizing) \
    TALLY(sum_inputs, normalizing) \
    TALLY(sum_gradients, normalizing)

#define CUDA_SWEEPS(SWEEP) \
    SWEEP(unscale, unscaling, RN_SUM, false) \
    SWEEP(normalize_row, row_normalizing, RN_SUM, true) \
    SWEEP(row_gradient, row_normalizing, RN_SUM, true) \
    SWEEP(softmax, weighing, EXPONENTIAL_SUM, false) \
    SWEEP(score_gradient, weighing, RN_SUM, false)

#define CUDA_FOLDS(FOLD) \
    FOLD(join_sums, totalling, RN_SUM, JOIN_LANES) \
    FOLD(join_inputs, normalizing, RN_SUM, JOIN_LANES) \
    FOLD(join_gradients, normalizing, RN_SUM, JOIN_LANES) \
    FOLD(largest_logit, rn_cross_entropy, RN_MAX, LANES) \
    FOLD(exponentials, rn_cross_entropy, RN_SUM, LANES) \
    FOLD(row_loss, rn_cross_entropy, RN_SUM, LANES) \
    FOLD(record_loss, rn_cross_entropy, RN_SUM, LANES) \
    FOLD(square_piece, updating, RN_SUM, LANES) \
    FOLD(join_pieces, updating, RN_SUM, LANES)

#ifdef __cplusplus
extern "C" {
#endif

#define DECLARE_LAUNCH(name, type) \
    cudaError_t launch_##name(cudaStream_t, int64_t count, form, const type *);
#define DECLARE_WITH_MORE(name, type, ...) DECLARE_LAUNCH(name, type)
CUDA_MAPS(DECLARE_WITH_MORE)
CUDA_WALKS(DECLARE_LAUNCH)
CUDA_TALLIES(DECLARE_LAUNCH)
CUDA_SWEEPS(DECLARE_WITH_MORE)
CUDA_FOLDS(DECLARE_WITH_MORE)

#ifdef __cplusplus
}
#endif

#endif
