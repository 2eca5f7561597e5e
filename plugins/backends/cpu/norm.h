/* What batch normalization's forward pass leaves for its backward pass. */
#ifndef CPU_NORM_H
#define CPU_NORM_H

#include "pool.h"
#include "sums.h"

typedef struct norm_record {
    float *mean, *inverse_std, *scale;
    /* With pooling, the x behind each y: it spares the sums a trip through the whole of x. */
    float *chosen;
    uint8_t *winners;
} norm_record;

static inline norm_record record_of(const rn_norm *op)
{
    const int64_t width = round_up(op->in.c, CACHE_LINE);
    float *mean = op->saved, *chosen = mean + 3 * width;

    return (norm_record){mean, mean + width, mean + 2 * width, chosen,
                         (uint8_t *)(chosen + (op->pool ? rn_volume(op->out) : 0))};
}

static inline affine affine_of(const rn_norm *op)
{
    const norm_record record = record_of(op);

    return (affine){record.mean, record.scale, op->bias};
}

static inline rn_pool pooling_of(const rn_norm *op)
{
    return (rn_pool){.in = op->in,
                     .out = op->out,
                     .window = *op->pool,
                     .x = op->x,
                     .y = op->y,
                     .winners = record_of(op).winners,
                     .dy = op->dy,
                     .dx = op->dx};
}

#endif
