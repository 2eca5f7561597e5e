/* Batch norm's backward pass: sums as in the forward one, and then the input's gradient. */
#ifndef CUDA_KERNELS_NORM_BACKWARD_H
#define CUDA_KERNELS_NORM_BACKWARD_H

#include "norm.h"

/* The gradient of what goes into the ReLU. */
static inline floats gradient_at(const normalizing *norm, cell at, floats x, const affine *by)
{
    const rn_batch_norm *op = &norm->op;
    const floats dy = norm->pooled ? unpooled(&norm->pool, at) : load(op->dy.f32, at);

    return op->activation ? gated(dy, op->has_residual ? load(op->y.f32, at) : transformed(x, by))
                          : dy;
}

static inline floats centred(floats x, const affine *by)
{
    EACH(k)
        x.at[k] -= by->mean.at[k];
    return x;
}

static inline void sum_gradients_at(const normalizing *norm, int64_t quad)
{
    const strip its = strip_at(norm, quad);
    const affine by = affine_of(norm, its.groups);
    pair sums[QUAD] = {{0, 0}};

    for (int64_t row = its.first; row < its.rows; row += norm->strips) {
        const cell at = in_split(&norm->op, its.groups, row);
        const floats x = load(norm->op.x.f32, at);

        add_terms(sums, gradient_at(norm, at, x, &by), centred(x, &by));
    }
    store_sums(norm, its.sums, sums);
}

static inline void settle_gradients_at(const normalizing *norm, int64_t c)
{
    const rn_batch_norm *op = &norm->op;
    double dweight = 0, dbias = 0;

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

static inline void input_gradient_at(const normalizing *norm, int64_t quad)
{
    const rn_batch_norm *op = &norm->op;
    const cell at = in_matrix(quad, op->in.c), groups = groups_of(op, op->in, at);
    const affine by = affine_of(norm, groups);
    const floats x = load(op->x.f32, at), gradient = gradient_at(norm, at, x, &by);
    const floats offset = op->training ? load(norm->offset, groups) : all_of(0);
    const floats tilt = op->training ? load(norm->tilt, groups) : all_of(0);
    floats dx = centred(x, &by);

    EACH(k)
        dx.at[k] = by.scale.at[k] * gradient.at[k] - offset.at[k] - tilt.at[k] * dx.at[k];
    if (op->dx.f32)
        store(op->dx.f32, at, dx);
    if (op->dresidual.f32)
        store(op->dresidual.f32, at, gradient);
}

#endif
