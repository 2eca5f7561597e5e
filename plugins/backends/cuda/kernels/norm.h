/* Batch norm's forward pass. Each split's rows are dealt to strips, a thread sums one quad of one
 * strip in double precision, and a fold joins the strips. */
#ifndef CUDA_KERNELS_NORM_H
#define CUDA_KERNELS_NORM_H

#include "pool.h"

static inline int64_t rows_per_sample(rn_extent e)
{
    return e.t * e.h * e.w;
}

static inline int64_t rows_in_split(const rn_batch_norm *op, int64_t split)
{
    return divide_up(op->in.n - split, rn_splits(op)) * rows_per_sample(op->in);
}

/* The groups of the quad at `at` of an activation, as a place in the arrays of groups. */
static inline cell groups_of(const rn_batch_norm *op, rn_extent e, cell at)
{
    return cell_at(op->splits > 1 ? at.row / rows_per_sample(e) % op->splits : 0, at.column, e.c);
}

static inline affine affine_of(const normalizing *norm, cell groups)
{
    const affine by = {load(norm->mean, groups), load(norm->scale, groups),
                       load_floats(norm->op.bias + groups.column, groups.count)};

    return by;
}

/* What one thread sums: the rows `first`, `first + strips`, ... of the split of `groups`. */
typedef struct strip {
    cell groups, sums;
    int64_t first, rows;
} strip;

static inline strip strip_at(const normalizing *norm, int64_t quad)
{
    const int64_t splits = rn_splits(&norm->op), channels = norm->op.in.c;
    const cell sums = in_matrix(quad, channels);
    const int64_t split = sums.row % splits;
    const strip its = {cell_at(split, sums.column, channels), sums, sums.row / splits,
                       rows_in_split(&norm->op, split)};

    return its;
}

static inline cell in_split(const rn_batch_norm *op, cell groups, int64_t row)
{
    const int64_t each = rows_per_sample(op->in);

    if (op->splits > 1)
        row = (row / each * op->splits + groups.row) * each + row % each;
    return cell_at(row, groups.column, op->in.c);
}

static inline void add_terms(pair *sums, floats values, floats factors)
{
    EACH(k) {
        sums[k].first += values.at[k];
        sums[k].second += (double)values.at[k] * factors.at[k];
    }
}

static inline void store_sums(const normalizing *norm, cell at, const pair *sums)
{
    EACH(k)
        if (k < at.count)
            norm->by_strip[at.offset + k] = sums[k];
}

static inline void sum_inputs_at(const normalizing *norm, int64_t quad)
{
    const strip its = strip_at(norm, quad);
    pair sums[QUAD] = {{0, 0}};

    for (int64_t row = its.first; row < its.rows; row += norm->strips) {
        const floats x = load(norm->op.x.f32, in_split(&norm->op, its.groups, row));

        add_terms(sums, x, x);
    }
    store_sums(norm, its.sums, sums);
}

static inline pair join_strips_part(const normalizing *norm, int64_t group, int lane)
{
    const int64_t groups = rn_splits(&norm->op) * norm->op.in.c;
    pair sum = {0, 0};

    for (int64_t i = lane; i < norm->strips; i += LANES) {
        const pair part = norm->by_strip[i * groups + group];

        sum = pair_of(sum.first + part.first, sum.second + part.second);
    }
    return sum;
}

static inline void join_strips_done(const normalizing *norm, int64_t group, pair sum)
{
    const totals own = {(double)rows_in_split(&norm->op, group / norm->op.in.c), sum.first,
                        sum.second};

    norm->own[group] = sum;
    norm->shared[group] = own;
}

static inline void save_statistics(const normalizing *norm, int64_t group, int64_t c, double mean,
                                   double variance)
{
    const double inverse_std = 1 / sqrt(variance + norm->op.eps);

    norm->mean[group] = (float)mean;
    norm->variance[group] = (float)variance;
    norm->inverse_std[group] = (float)inverse_std;
    norm->scale[group] = (float)(norm->op.weight[c] * inverse_std);
}

static inline void blend(float *running, double latest, double momentum)
{
    *running = (float)((1 - momentum) * *running + momentum * latest);
}

static inline void settle_group(const normalizing *norm, int64_t group, int64_t c)
{
    const rn_batch_norm *op = &norm->op;
    const totals sums = norm->shared[group];
    const double count = fmax(sums.count, 1.0), mean = sums.first / count;
    const double variance = fdim(sums.second / count, mean * mean);

    save_statistics(norm, group, c, mean, variance);
    if (sums.count == 0)
        return;
    blend((op->splits > 1 ? op->split_mean : op->running_mean) + group, mean, op->momentum);
    blend((op->splits > 1 ? op->split_var : op->running_var) + group,
          variance * count / fmax(count - 1, 1.0), op->momentum);
}

static inline void aggregate_splits(const rn_batch_norm *op, int64_t c)
{
    const int64_t groups = op->splits * op->in.c;
    double mean = 0, spread = 0;

    for (int64_t group = c; group < groups; group += op->in.c)
        mean += op->split_mean[group];
    mean /= (double)op->splits;
    for (int64_t group = c; group < groups; group += op->in.c) {
        const double distance = op->split_mean[group] - mean;

        spread += op->split_var[group] + distance * distance;
    }
    op->running_mean[c] = (float)mean;
    op->running_var[c] = (float)(spread / (double)op->splits);
}

static inline void settle_statistics_at(const normalizing *norm, int64_t c)
{
    const rn_batch_norm *op = &norm->op;

    if (!op->training) {
        save_statistics(norm, c, c, op->running_mean[c], op->running_var[c]);
        return;
    }
    for (int64_t split = 0; split < rn_splits(op); split++)
        settle_group(norm, split * op->in.c + c, c);
    if (op->splits > 1)
        aggregate_splits(op, c);
}

static inline void normalize_at(const normalizing *norm, int64_t quad)
{
    const rn_batch_norm *op = &norm->op;
    const cell at = in_matrix(quad, op->in.c);
    const affine by = affine_of(norm, groups_of(op, op->in, at));
    floats y = transformed(load(op->x.f32, at), &by);

    if (op->residual.f32)
        y = plus(y, load(op->residual.f32, at));
    store(op->y.f32, at, op->activation ? rectified(y) : y);
}

static inline void normalize_and_pool_at(const normalizing *norm, int64_t quad)
{
    const cell at = in_matrix(quad, norm->op.out.c);
    const affine by = affine_of(norm, groups_of(&norm->op, norm->op.out, at));

    pool_into(&norm->pool, at, &by);
}

#endif
