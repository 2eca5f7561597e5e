/* Kernels that move values without computing new ones. */
#ifndef CUDA_KERNELS_COPIES_H
#define CUDA_KERNELS_COPIES_H

#include "quad.h"

static inline void swap_bytes_at(const swapping *op, int64_t quad)
{
    const cell at = in_vector(quad, op->bytes);
    const bytes held = load_bytes(op->one + at.offset, at.count);

    store_bytes(op->one + at.offset, at.count, load_bytes(op->other + at.offset, at.count));
    store_bytes(op->other + at.offset, at.count, held);
}

/* To the nearest bfloat16, or the even one of two. */
static inline shorts narrowed(floats values)
{
    shorts narrow;

    EACH(k) {
        const float value = values.at[k];
        uint32_t bits;

        memcpy(&bits, &value, sizeof bits);
        narrow.at[k] = isnan(value) ? 0x7fc0 : (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
    return narrow;
}

static inline floats widened(shorts narrow)
{
    floats values;

    EACH(k) {
        const uint32_t bits = (uint32_t)narrow.at[k] << 16;
        float value;

        memcpy(&value, &bits, sizeof bits);
        values.at[k] = value;
    }
    return values;
}

static inline void convert_at(const conversion *op, int64_t quad)
{
    const cell at = in_vector(quad, op->count);
    const floats values =
        op->from_short ? widened(load_shorts((const uint16_t *)op->from + at.offset, at.count))
                       : load((const float *)op->from, at);

    if (op->to_short)
        store_shorts((uint16_t *)op->to + at.offset, at.count, narrowed(values));
    else
        deliver((float *)op->to, at, values, op->add);
}

static inline void transpose_at(const rn_transpose *op, int64_t i)
{
    const int64_t size = op->rows * op->columns, within = i % size;

    op->y.f32[i] = op->x.f32[i - within + within % op->rows * op->columns + within / op->rows];
}

static inline void shift_at(const rn_shift *op, int64_t quad)
{
    const rn_extent e = op->extent;
    const cell at = in_matrix(quad, e.c);
    const int64_t t = at.row / (e.h * e.w) % e.t, ahead = op->backward ? -1 : 1;
    floats values;

    if (at.column >= 2 * op->fold)
        values = load(op->x.f32, at);
    else
        EACH(k) {
            const int64_t c = at.column + k;
            const int64_t frames = c < op->fold ? ahead : c < 2 * op->fold ? -ahead : 0;
            const bool exists = k < at.count && t + frames >= 0 && t + frames < e.t;

            values.at[k] = exists ? op->x.f32[at.offset + k + frames * e.h * e.w * e.c] : 0;
        }
    deliver(op->y.f32, at, values, op->add_to_y);
}

#endif
