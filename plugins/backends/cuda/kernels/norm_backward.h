/* Batch norm's backward pass: sums as in the forward one, and then the input's gradient. Where it
 * was pooled, dy has been spread over the inputs beforehand. */
#ifndef CUDA_KERNELS_NORM_BACKWARD_H
#define CUDA_KERNELS_NORM_BACKWARD_H

#include "norm.h"

/* The gradient of what goes into the activation. */
static inline floats gradient_at(const normalizing *norm, cell at, const row_inputs *in,
                                 const affine *by, form shape)
{
    const rn_batch_norm *op = &norm->op;
    floats dy = opened(in->other, shape);

    if (norm->gates) {
        EACH(k)
            dy.at[k] = in->gates >> k & 1 ? dy.at[k] : 0;
        return dy;
    }
    floats inner = transformed(opened(in->x, shape), by);

    if (op->residual.any && op->activation)
        inner = plus(inner, load(op->residual.any, at, shape));
    return sloped(op->activation, inner, dy);
}

static inline column_sums sum_gradients_rows(const normalizing *norm, share its, form shape)
{
    const rn_batch_norm *op = &norm->op;
    const int64_t rows = rows_in_split(op, its.set);
    const affine by = affine_of(norm, its, shape);
    column_sums sums = no_sums();

    for (int64_t row = its.first; row < rows; row += rows_at_once(shape) * its.step) {
        row_inputs in[MOST_ROWS_AT_ONCE] = {0};

        EACH_ROW_IN_HAND(i, row, rows, its, shape)
            in[i] = ask_for_row(norm, op->dy.any, norm->gates,
                                in_split(op, its, row + i * its.step), shape);
        EACH_ROW_IN_HAND(i, row, rows, its, shape) {
            const cell at = in_split(op, its, row + i * its.step);
            const floats gradient = gradient_at(norm, at, &in[i], &by, shape);

            sums = with_terms(sums, gradient, minus(opened(in[i].x, shape), by.mean));
        }
    }
    return sums;
}

static inline void settle_gradients_at(const normalizing *norm, int64_t c, form shape)
{
    const rn_batch_norm *op = &norm->op;
    double dweight = 0, dbias = 0;

    (void)shape;
    for (int64_t group = c; group < rn_splits(op) * op->in.c; group += op->in.c) {
        const totals sums = norm->shared[group];
        const double inverse_std = norm->inverse_std[group];
        const double each = norm->scale[group] / fmax(sums.count, 1.0);

        dbias += norm->own[group].first;
        dweight += norm->own[group].second * inverse_std;
        norm->offset[group] = (float)(each * sums.first);
        norm->tilt[group] = (float)(each * sums.second * inverse_std * inverse_std);
    }
    if (op->dweight)
        op->dweight[c] += (float)dweight;
    if (op->dbias)
        op->dbias[c] += (float)dbias;
}

static inline pair join_gradients_part(const normalizing *norm, int64_t group, int lane, form shape)
{
    (void)shape;
    return strips_of(&norm->sums, group, lane);
}

static inline void join_gradients_done(const normalizing *norm, int64_t group, pair sums,
                                       form shape)
{
    const totals own = {(double)rows_in_split(&norm->op, quotient(group, norm->op.in.c)),
                        sums.first, sums.second};

    norm->own[group] = sums;
    norm->shared[group] = own;
    if (norm->joins_last)
        settle_gradients_at(norm, group, shape);
}

static inline void input_gradient_rows(const normalizing *norm, share its, form shape)
{
    const rn_batch_norm *op = &norm->op;
    const int64_t rows = rows_in_split(op, its.set);
    const affine by = affine_of(norm, its, shape);
    const floats offset = op->training ? of_groups(norm, norm->offset, its, shape) : all_of(0);
    const floats tilt = op->training ? of_groups(norm, norm->tilt, its, shape) : all_of(0);

    for (int64_t row = its.first; row < rows; row += rows_at_once(shape) * its.step) {
        row_inputs in[MOST_ROWS_AT_ONCE] = {0};

        EACH_ROW_IN_HAND(i, row, rows, its, shape)
            in[i] = ask_for_row(norm, op->dy.any, norm->gates,
                                in_split(op, its, row + i * its.step), shape);
        EACH_ROW_IN_HAND(i, row, rows, its, shape) {
            const cell at = in_split(op, its, row + i * its.step);
            const floats gradient = gradient_at(norm, at, &in[i], &by, shape);
            floats dx = minus(opened(in[i].x, shape), by.mean);

            EACH(k)
                dx.at[k] = by.scale.at[k] * gradient.at[k] - offset.at[k] - tilt.at[k] * dx.at[k];
            if (op->dx.any)
                store(op->dx.any, at, shape, dx);
            if (op->dresidual.any)
                store(op->dresidual.any, at, shape, gradient);
        }
    }
}

#endif
