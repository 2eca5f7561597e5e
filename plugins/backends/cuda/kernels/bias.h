/* The bias of a convolution or a linear layer, and its gradient. */
#ifndef CUDA_KERNELS_BIAS_H
#define CUDA_KERNELS_BIAS_H

#include "quad.h"

static inline void spread_bias_at(const biasing *op, int64_t quad)
{
    const cell at = in_matrix(quad, op->columns);

    deliver(op->matrix, at, load_floats(op->bias + at.column, at.count), op->add);
}

static inline void sum_strips_at(const summing *op, int64_t quad)
{
    const cell strip = in_matrix(quad, op->columns);
    floats sums = all_of(0);

    for (int64_t row = strip.row; row < op->rows; row += op->strips)
        sums = plus(sums, load(op->matrix, cell_at(row, strip.column, op->columns)));
    store(op->sums, strip, sums);
}

static inline pair add_columns_part(const summing *op, int64_t column, int lane)
{
    double sum = 0;

    for (int64_t row = lane; row < op->rows; row += LANES)
        sum += op->matrix[row * op->columns + column];
    return pair_of(sum, 0);
}

static inline void add_columns_done(const summing *op, int64_t column, pair sum)
{
    op->sums[column] += (float)sum.first;
}

#endif
