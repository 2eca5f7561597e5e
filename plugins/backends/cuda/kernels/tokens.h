/* The gradient of a mean over tokens, and position embeddings resized to another grid. */
#ifndef CUDA_KERNELS_TOKENS_H
#define CUDA_KERNELS_TOKENS_H

#include "octet.h"

static inline void spread_mean_at(const rn_token_mean *op, int64_t octet, form shape)
{
    const cell at = in_matrix(octet, op->channels);
    const int64_t sequence = quotient(at.row, op->tokens), token = at.row - sequence * op->tokens;
    const int64_t from = (sequence * op->channels + at.column) * value_size(shape.narrow);
    floats dx = all_of(0);

    if (token >= op->first && token < op->first + op->count)
        dx = scaled(unpacked((const char *)op->dy.any + from, at.count, shape),
                    1 / (float)op->count);
    store(op->dx.any, at, shape, dx);
}

/* One for each row of the grid, and then one for each column. */
static inline void find_shares_at(const resizing *it, int64_t i, form shape)
{
    const int axis = i >= it->op.grid[0];
    const int64_t at = i - axis * it->op.grid[0];

    (void)shape;
    rn_resizing_shares(&it->op, axis, at, it->shares[axis] + at * it->op.learnt[axis]);
}

static inline float share_between(const resizing *it, int axis, int64_t own, int64_t other,
                                  bool own_is_learnt)
{
    const int64_t size = it->op.learnt[axis];

    return (float)it->shares[axis][own_is_learnt ? other * size + own : own * size + other];
}

/* One token of the grid as a blend of the learnt ones, or the transpose of that. */
static inline floats blend_of(const resizing *it, const float *others, cell at, bool is_learnt,
                              form shape)
{
    const rn_embedding *op = &it->op;
    const int64_t width = is_learnt ? op->learnt[1] : op->grid[1];
    const int64_t other_height = is_learnt ? op->grid[0] : op->learnt[0];
    const int64_t other_width = is_learnt ? op->grid[1] : op->learnt[1];
    floats sums = all_of(0);

    if (at.row < op->prefix)
        return load_vector(others, at.offset, at.count, shape);
    const int64_t row = quotient(at.row - op->prefix, width);
    const int64_t column = at.row - op->prefix - row * width;

    for (int64_t h = 0; h < other_height; h++) {
        const float by_row = share_between(it, 0, row, h, is_learnt);

        for (int64_t w = 0; by_row != 0 && w < other_width; w++) {
            const float both = by_row * share_between(it, 1, column, w, is_learnt);
            const int64_t from = (op->prefix + h * other_width + w) * op->channels + at.column;

            if (both != 0)
                sums = plus(sums, scaled(load_vector(others, from, at.count, shape), both));
        }
    }
    return sums;
}

static inline void resize_at(const resizing *it, int64_t octet, form shape)
{
    const cell at = in_matrix(octet, it->op.channels);

    store(it->table, at, shape, blend_of(it, it->op.weight, at, false, shape));
}

static inline void unresize_at(const resizing *it, int64_t octet, form shape)
{
    const cell at = in_matrix(octet, it->op.channels);

    deliver(it->op.dweight, at, shape, blend_of(it, it->table, at, true, shape), true);
}

#endif
