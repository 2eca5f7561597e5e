/* What batch normalization's forward pass leaves for its backward pass. */
#ifndef CPU_NORM_H
#define CPU_NORM_H

#include "functions.h"
#include "plugins/operations/batch_norm.h"
#include "pool.h"
#include "sums.h"

/* Of one split. */
typedef struct norm_record {
    float *mean, *inverse_std, *scale;
    float *slope, *offset; /* of dx as a function of x; the backward pass fills them in */
} norm_record;

static inline int64_t record_size(const rn_batch_norm *op)
{
    return 5 * round_up(op->in.c, CACHE_LINE);
}

static inline norm_record record_of(const rn_batch_norm *op, int64_t split)
{
    const int64_t width = round_up(op->in.c, CACHE_LINE);
    float *mean = (float *)op->saved + split * record_size(op);

    return (norm_record){mean, mean + width, mean + 2 * width, mean + 3 * width, mean + 4 * width};
}

static inline affine affine_of(const rn_batch_norm *op, int64_t split)
{
    const norm_record record = record_of(op, split);

    return (affine){record.mean, record.scale, op->bias};
}

/* With pooling, the records are followed by the x behind each y, which spares the sums a trip
 * through the whole of x, and then by the winners. */
static inline float *chosen_of(const rn_batch_norm *op)
{
    return (float *)op->saved + rn_splits(op) * record_size(op);
}

/* After a residual, only y tells which values ReLU has let through. A bit for each says the same
 * with less to read. They follow the records too, a word for each vector. */
static inline bool keeps_gates(const rn_batch_norm *op)
{
    return op->has_residual && op->activation == RN_RELU;
}

static inline uint16_t *gates_of(const rn_batch_norm *op, int64_t row)
{
    return (uint16_t *)chosen_of(op) + row * divide_up(op->in.c, LANES);
}

INLINE uint16_t closed_gates(vector before)
{
#if LANES == 16
    return _mm512_cmp_ps_mask(before, splat(0), _CMP_LE_OQ);
#elif LANES == 8
    return (uint16_t)_mm256_movemask_ps((vector)(before <= 0));
#else
    const integers bits = (before <= 0) & (1 << lane_numbers());

    return (uint16_t)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

INLINE vector through_gates(vector value, uint16_t closed)
{
    return choose(((1 << lane_numbers()) & closed) != 0, splat(0), value);
}

static inline rn_pool pooling_of(const rn_batch_norm *op)
{
    return (rn_pool){.in = op->in,
                     .out = op->out,
                     .window = op->pool,
                     .x.f32 = op->x.f32,
                     .y.f32 = op->y.f32,
                     .winners = (uint8_t *)(chosen_of(op) + rn_volume(op->out)),
                     .dy.f32 = op->dy.f32,
                     .dx.f32 = op->dx.f32};
}

static inline summation summation_of(const rn_batch_norm *op, rn_extent extent)
{
    return (summation){extent, rn_splits(op), op->scratch};
}

static inline channel_sums split_sums(const rn_batch_norm *op, int64_t split)
{
    return sums_of(summation_of(op, op->in), split);
}

static inline bool streams_result(const rn_batch_norm *op)
{
    return op->in.c % LANES == 0 && rn_volume(op->in) > TOO_LARGE_TO_CACHE;
}

INLINE void store_result(float *to, vector value, int64_t left, bool streams)
{
    if (streams) {
        store_for_later((vector *)to, value, true);
    } else {
        fetch_ahead(to);
        store_some(to, value, left);
    }
}

/* Counts each split's positions, and makes the counts and sums those of all the ranks. */
void share_sums(const rn_batch_norm *) PER_ISA(share_sums);

/* Divides a pass between the threads, in pieces that each lie in one split. A piece is a span of
 * units, rows or lines, of which a sample has `each`. */
typedef void norm_pass(const rn_batch_norm *, int64_t split, span units);
void run_norm_pass(const rn_batch_norm *, norm_pass *, int64_t each, int threads)
    PER_ISA(run_norm_pass);

void norm_backward(rn_backend *, const void *arguments) PER_ISA(norm_backward);

#endif
