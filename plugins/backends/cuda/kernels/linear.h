/* What goes before and after the products of a linear layer. */
#ifndef CUDA_KERNELS_LINEAR_H
#define CUDA_KERNELS_LINEAR_H

#include "sums.h"

static inline float element_of(const factor *matrix, int64_t member, int64_t row, int64_t column,
                               bool narrow)
{
    const int64_t within =
        matrix->turned ? column * matrix->row_length + row : row * matrix->row_length + column;

    return value_at(matrix->values, member * matrix->batch_step + within, narrow);
}

/* Slow, and only for a product that cuBLASLt has no algorithm for. */
static inline void multiply_at(const product *op, int64_t i, form shape)
{
    const int64_t column = i % op->columns, row = i / op->columns % op->rows;
    const int64_t member = i / op->columns / op->rows;
    const int64_t at = member * op->batch_step + row * op->row_length + column;
    double sum = op->addend ? value_at(op->addend, at, op->narrow_result) : 0;

    for (int64_t k = 0; k < op->depth; k++)
        sum += element_of(&op->a, member, row, k, shape.narrow) *
               element_of(&op->b, member, k, column, shape.narrow);
    set_value(op->result, at, op->narrow_result, (float)sum);
}

static inline void prepare_weights_at(const preparing *op, int64_t octet, form shape)
{
    const cell at = in_matrix(octet, op->inputs);
    const float scale = op->scale ? op->scale[at.row] : 1;

    store(op->new_weight, at, shape, scaled(load(op->weight, at, with_type(shape, false)), scale));
    if (op->bias && at.column == 0)
        set_value(op->new_bias, at.row, shape.narrow, op->bias[at.row] * scale);
}

static inline float path_factor(const rn_drop_path *path, int64_t row)
{
    return rn_is_dropped(path->key, quotient(row, path->rows), path->rate) ? 0
                                                                           : 1 / (1 - path->rate);
}

static inline void join_branch_at(const branching *it, int64_t octet, form shape)
{
    const rn_linear *op = &it->op;
    const cell at = in_matrix(octet, op->outputs);
    floats y = scaled(load(it->product, at, shape), path_factor(&op->path, at.row));

    if (op->has_residual)
        y = plus(y, load(op->residual.any, at, shape));
    deliver(op->y.any, at, shape, y, op->add_to_y);
}

/* One reading of dy gives the gradients of the residual, of the product and of the bias. */
static inline column_sums split_branch_rows(const branching *it, share its, form shape)
{
    const rn_linear *op = &it->op;
    column_sums sums = no_sums();

    for (int64_t row = its.first; row < op->rows; row += its.step) {
        const cell at = cell_at(row, its.column, op->outputs);
        floats dy = load(op->dy.any, at, shape);

        if (op->dresidual.any)
            deliver(op->dresidual.any, at, shape, dy, op->add_to_dresidual);
        if (it->product) {
            dy = scaled(dy, path_factor(&op->path, row));
            store(it->product, at, shape, dy);
        }
        sums.first = plus(sums.first, dy);
    }
    return sums;
}

/* A row is one output. The gradient of its scale needs no pass over the layer's activations. */
static inline duo unscale_part(const unscaling *it, int64_t row, int lane, form shape)
{
    const rn_linear *op = &it->op;
    float sum = 0;

    EACH_COLUMN(column, lane, it->team, op->inputs) {
        const cell at = cell_at(row, column, op->inputs);
        const floats dweight = load(it->dweight, at, shape);
        const floats terms = times(dweight, load(op->weight.f32, at, shape));

        EACH(k)
            sum += terms.at[k];
        if (op->dweight)
            deliver(op->dweight, at, shape, scaled(dweight, op->scale[row]), true);
    }
    return duo_of(sum, 0);
}

static inline void unscale_finish(const unscaling *it, int64_t row, int lane, duo sum, form shape)
{
    const rn_linear *op = &it->op;

    (void)shape;
    if (lane == 0 && op->dscale)
        op->dscale[row] += sum.first + (op->bias ? op->bias[row] * it->dbias[row] : 0);
    if (lane == 0 && op->dbias)
        op->dbias[row] += op->scale[row] * it->dbias[row];
}

#endif
