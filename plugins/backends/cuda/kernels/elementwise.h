/* Kernels in which each output comes from one element of each input. */
#ifndef CUDA_KERNELS_ELEMENTWISE_H
#define CUDA_KERNELS_ELEMENTWISE_H

#include "functions.h"

static inline void activate_at(const activating *op, int64_t octet, form shape)
{
    const cell at = in_vector(octet, op->count);
    const floats x = load(op->x, at, shape);

    if (op->dx)
        store(op->dx, at, shape, sloped(op->function, x, load(op->dy, at, shape)));
    if (op->y)
        store(op->y, at, shape, activated(op->function, x));
}

static inline void axpby_at(const rn_axpby *op, int64_t octet, form shape)
{
    const cell at = in_vector(octet, op->count);
    const floats x = load(op->x.any, at, shape);
    const floats y = op->a == 0 ? all_of(0) : load(op->y.any, at, shape);

    store(op->y.any, at, shape, plus(scaled(y, op->a), scaled(x, op->b)));
}

static inline void dropout_at(const rn_dropout *op, int64_t octet, form shape)
{
    const cell at = in_vector(octet, op->count);
    int64_t run = quotient(at.offset, op->run), within = at.offset - run * op->run;
    floats values = scaled(load(op->x.any, at, shape), 1 / (1 - op->rate));
    bool is_dropped = false;

    EACH(k) {
        if (k == 0 || within == 0)
            is_dropped = rn_is_dropped(op->key, run, op->rate);
        values.at[k] = is_dropped ? 0 : values.at[k];
        if (++within == op->run) {
            within = 0;
            run++;
        }
    }
    store(op->y.any, at, shape, values);
}

/* Every layout of a batch is outer x channels x inner. An octet finds its first element's channel
 * by division, and counts on from there. */
static inline void standardize_at(const rn_standardize *op, int64_t octet, form shape)
{
    const cell at = in_vector(octet, op->outer * op->channels * op->inner);
    const integers x = load_bytes(op->bytes, at, shape);
    const int64_t run = quotient(at.offset, op->inner);
    int64_t within = at.offset - run * op->inner;
    int64_t c = run - quotient(run, op->channels) * op->channels;
    floats y;

    EACH(k) {
        y.at[k] = ((float)x.at[k] - op->mean[c]) / op->std[c];
        if (++within == op->inner) {
            within = 0;
            c = c + 1 == op->channels ? 0 : c + 1;
        }
    }
    store(op->y.any, at, shape, y);
}

/* The operand's values for the octet `at` of a matrix with so many columns. */
static inline floats load_repeated(const repeated *operand, cell at, int64_t columns, form shape)
{
    const form own = with_type(shape, shape.narrow && !operand->is_weight);
    const int64_t row = operand->repeats_rows ? point_under(&operand->rows, at.row) : at.row;
    const cell from = cell_at(row, at.column, columns);

    if (operand->one_column)
        return all_of(value_at(operand->values, row, own.narrow));
    if (operand->repeats_rows)
        return unpacked((const char *)operand->values + from.offset * value_size(own.narrow),
                        from.count, own);
    return load(operand->values, from, own);
}

static inline void combine_at(const combining *op, int64_t octet, form shape)
{
    const cell at = in_matrix(octet, op->columns);
    const floats none = all_of(op->multiplies ? 1.0f : 0.0f);
    const floats a = op->a.values ? load_repeated(&op->a, at, op->columns, shape) : none;
    const floats b = op->b.values ? load_repeated(&op->b, at, op->columns, shape) : none;

    deliver(op->y, at, shape, op->multiplies ? times(a, b) : plus(a, b), op->add);
}

#endif
