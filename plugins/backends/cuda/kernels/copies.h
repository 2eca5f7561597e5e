/* Kernels that move values without computing new ones. */
#ifndef CUDA_KERNELS_COPIES_H
#define CUDA_KERNELS_COPIES_H

#include "octet.h"

static inline void swap_bytes_at(const swapping *op, int64_t octet, form shape)
{
    const cell at = in_vector(octet, op->bytes);
    const integers held = load_bytes(op->one, at, shape);

    store_bytes(op->one, at, shape, load_bytes(op->other, at, shape));
    store_bytes(op->other, at, shape, held);
}

static inline void convert_at(const rn_conversion *op, int64_t octet, form shape)
{
    const cell at = in_vector(octet, op->count);

    deliver(op->to, at, with_type(shape, op->to_dtype == RN_BF16),
            load(op->from, at, with_type(shape, op->from_dtype == RN_BF16)), op->adds);
}

static inline void copy_rows_at(const copying *op, int64_t octet, form shape)
{
    cell from = in_matrix(octet, op->width), to = from;

    from.offset = from.row * op->from_length + from.column;
    to.offset = to.row * op->to_length + to.column;
    store(op->to, to, shape, load(op->from, from, shape));
}

static inline cell single(int64_t offset)
{
    const cell one = {0, 0, offset, 1};

    return one;
}

static inline void transpose_at(const rn_transpose *op, int64_t i, form shape)
{
    const int64_t size = op->rows * op->columns, first = quotient(i, size) * size;
    const int64_t column = quotient(i - first, op->rows), row = i - first - column * op->rows;

    store(op->y.any, single(i), shape,
          load(op->x.any, single(first + row * op->columns + column), shape));
}

/* The values of the frame so many ahead, or zeros if the sample has none. */
static inline floats from_frame(const rn_shift *op, cell at, int64_t ahead, form shape)
{
    const rn_extent e = op->extent;
    const int64_t t = (uint32_t)at.row / (uint32_t)(e.h * e.w) % (uint32_t)e.t + ahead;

    at.offset += ahead * e.h * e.w * e.c;
    return t >= 0 && t < e.t ? load(op->x.any, at, shape) : all_of(0);
}

/* Each channel comes from one of three frames, and most octets lie within one fold. */
static inline void shift_at(const rn_shift *op, int64_t octet, form shape)
{
    const cell at = in_matrix(octet, op->extent.c);
    const int64_t ahead = op->backward ? -1 : 1;
    floats values = all_of(0);

    for (int64_t part = 0; part < 3; part++) {
        const int64_t first = part * op->fold - at.column;
        const int64_t end = part < 2 ? first + op->fold : (int64_t)OCTET;

        if (first >= at.count || end <= 0)
            continue;
        const floats read = from_frame(op, at, part == 0 ? ahead : part == 1 ? -ahead : 0, shape);

        EACH(k)
            values.at[k] = k >= first && k < end ? read.at[k] : values.at[k];
    }
    deliver(op->y.any, at, shape, values, op->add_to_y);
}

#endif
