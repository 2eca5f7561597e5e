/* Batch norm's forward pass. Each split is one set of the tiling, so a thread stays with the same
 * groups, and keeps their numbers in registers. */
#ifndef CUDA_KERNELS_NORM_H
#define CUDA_KERNELS_NORM_H

#include "pool.h"
#include "sums.h"

static inline int64_t rows_per_sample(rn_extent e)
{
    return e.t * e.h * e.w;
}

static inline int64_t rows_in_split(const rn_batch_norm *op, int64_t split)
{
    const int64_t splits = rn_splits(op);

    return quotient(op->in.n - split + splits - 1, splits) * rows_per_sample(op->in);
}

static inline cell in_split(const rn_batch_norm *op, share its, int64_t row)
{
    const uint32_t each = (uint32_t)rows_per_sample(op->in);

    if (op->splits > 1)
        row += ((uint32_t)row / each * (op->splits - 1) + its.set) * each;
    return cell_at(row, its.column, op->in.c);
}

static inline floats of_groups(const normalizing *norm, const float *values, share its, form shape)
{
    return load_vector(values, its.set * norm->op.in.c + its.column, its.count, shape);
}

static inline affine affine_of(const normalizing *norm, share its, form shape)
{
    const affine by = {of_groups(norm, norm->mean, its, shape),
                       of_groups(norm, norm->scale, its, shape),
                       load_vector(norm->op.bias, its.column, its.count, shape)};

    return by;
}

/* Sums are taken about the group's first value, so that in float32 a large mean cannot cancel the
 * variance away. Several rows are asked for before the first is needed. */
static inline column_sums sum_inputs_rows(const normalizing *norm, share its, form shape)
{
    enum { AHEAD = 4 };
    const rn_batch_norm *op = &norm->op;
    const int64_t rows = rows_in_split(op, its.set);
    column_sums sums = no_sums();
    int64_t row = its.first;

    if (row >= rows)
        return sums;
    const int64_t first = in_split(op, its, 0).offset * value_size(shape.narrow);
    const floats pivot = unpacked((const char *)op->x.any + first, its.count, shape);

    for (; shape.whole && row + (AHEAD - 1) * its.step < rows; row += AHEAD * its.step) {
        floats x[AHEAD];

        UNROLLED for (int i = 0; i < AHEAD; i++) x[i] =
            load(op->x.any, in_split(op, its, row + i * its.step), shape);
        UNROLLED for (int i = 0; i < AHEAD; i++) sums =
            with_terms(sums, minus(x[i], pivot), minus(x[i], pivot));
    }
    for (; row < rows; row += its.step) {
        const floats x = minus(load(op->x.any, in_split(op, its, row), shape), pivot);

        sums = with_terms(sums, x, x);
    }
    return sums;
}

static inline void save_statistics(const normalizing *norm, int64_t group, int64_t c, double mean,
                                   double variance)
{
    const double inverse_std = 1 / sqrt(variance + norm->op.eps);

    norm->mean[group] = (float)mean;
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

static inline void settle_statistics_at(const normalizing *norm, int64_t c, form shape)
{
    const rn_batch_norm *op = &norm->op;

    (void)shape;
    if (!op->training) {
        save_statistics(norm, c, c, op->running_mean[c], op->running_var[c]);
        return;
    }
    for (int64_t split = 0; split < rn_splits(op); split++)
        settle_group(norm, split * op->in.c + c, c);
    if (op->splits > 1)
        aggregate_splits(op, c);
}

static inline pair join_inputs_part(const normalizing *norm, int64_t group, int lane, form shape)
{
    (void)shape;
    return strips_of(&norm->sums, group, lane);
}

/* Ranks have different pivots, so the totals are about zero. */
static inline void join_inputs_done(const normalizing *norm, int64_t group, pair sums, form shape)
{
    const rn_batch_norm *op = &norm->op;
    const int64_t split = quotient(group, op->in.c), c = group - split * op->in.c;
    const int64_t first = split * rows_per_sample(op->in) * op->in.c + c;
    const double count = (double)rows_in_split(op, split);
    const double pivot = count > 0 ? value_at(op->x.any, first, shape.narrow) : 0;
    const totals own = {count, sums.first + count * pivot,
                        sums.second + pivot * (2 * sums.first + count * pivot)};

    norm->shared[group] = own;
    if (norm->joins_last)
        settle_group(norm, group, c);
}

static inline int64_t gates_of(const normalizing *norm, cell at)
{
    return at.row * octets_in(norm->op.in.c) + at.column / OCTET;
}

/* The backward pass then reads a bit where it would read y. A NaN leaves its gate open. */
static inline void save_gates(const normalizing *norm, cell at, floats values)
{
    unsigned open = 0;

    EACH(k)
        open |= values.at[k] <= 0 ? 0 : 1u << k;
    *(uint8_t *)WRITE_TO(norm->gates + gates_of(norm, at), 1, false) = (uint8_t)open;
}

/* What a thread reads for one row. */
typedef struct row_inputs {
    parcel x, other; /* the residual going forward, and dy going back */
    int gates;
} row_inputs;

/* These kernels need many registers, so few threads run at once. In bfloat16 each must then ask for
 * two rows at a time to keep the memory busy. */
enum { MOST_ROWS_AT_ONCE = 2 };

static inline int rows_at_once(form shape)
{
    return shape.whole && shape.narrow ? MOST_ROWS_AT_ONCE : 1;
}

#define EACH_ROW_IN_HAND(i, row, rows, its, shape) \
    UNROLLED for (int i = 0; i < MOST_ROWS_AT_ONCE; \
                  i++) if (i < rows_at_once(shape) && (row) + i * (its).step < (rows))

static inline row_inputs ask_for_row(const normalizing *norm, const void *other, bool with_gates,
                                     cell at, form shape)
{
    row_inputs asked = {ask_for(norm->op.x.any, at, shape), {{{0}}, {{0}}}, 0};

    if (other)
        asked.other = ask_for(other, at, shape);
    if (with_gates)
        asked.gates = *(const uint8_t *)READ_FROM(norm->gates + gates_of(norm, at), 1, false);
    return asked;
}

static inline void normalize_rows(const normalizing *norm, share its, form shape)
{
    const rn_batch_norm *op = &norm->op;
    const int64_t rows = rows_in_split(op, its.set);
    const affine by = affine_of(norm, its, shape);

    for (int64_t row = its.first; row < rows; row += rows_at_once(shape) * its.step) {
        row_inputs in[MOST_ROWS_AT_ONCE] = {0};

        EACH_ROW_IN_HAND(i, row, rows, its, shape)
            in[i] = ask_for_row(norm, op->residual.any, false,
                                in_split(op, its, row + i * its.step), shape);
        EACH_ROW_IN_HAND(i, row, rows, its, shape) {
            const cell at = in_split(op, its, row + i * its.step);
            const floats y =
                plus(transformed(opened(in[i].x, shape), &by), opened(in[i].other, shape));

            if (norm->gates && !op->replay)
                save_gates(norm, at, y);
            store(op->y.any, at, shape, activated(op->activation, y));
        }
    }
}

static inline void normalize_and_pool_at(const normalizing *norm, int64_t octet, form shape)
{
    const rn_batch_norm *op = &norm->op;
    const cell at = in_matrix(octet, op->out.c);
    share its = {0, at.column, 0, 0, 0, at.count};

    if (op->splits > 1)
        its.set = (uint32_t)at.row / (uint32_t)rows_per_sample(op->out) % (uint32_t)op->splits;
    const affine by = affine_of(norm, its, shape);

    pool_into(&norm->pool, at, &by, shape);
}

#endif
