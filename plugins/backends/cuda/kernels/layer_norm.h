/* Layer norm. A team reads its row twice, the second time from the cache. */
#ifndef CUDA_KERNELS_LAYER_NORM_H
#define CUDA_KERNELS_LAYER_NORM_H

#include "sums.h"

/* Sums are taken about the mean of the row's first octet, so that a large mean cannot cancel the
 * variance away. */
static inline float pivot_of_row(const rn_layer_norm *op, int64_t row, form shape)
{
    const cell at = cell_at(row, 0, op->channels);
    const floats x =
        unpacked((const char *)op->x.any + at.offset * value_size(shape.narrow), at.count, shape);
    float sum = 0;

    EACH(k)
        sum += x.at[k];
    return sum * (shape.whole ? 1.0f / OCTET : 1 / (float)at.count);
}

static inline duo normalize_row_part(const row_normalizing *it, int64_t row, int lane, form shape)
{
    const rn_layer_norm *op = &it->op;
    const float pivot = pivot_of_row(op, row, shape);
    duo sums = {0, 0};

    EACH_COLUMN(column, lane, it->team, op->channels) {
        const cell at = cell_at(row, column, op->channels);
        const floats x = load(op->x.any, at, shape);

        EACH(k) {
            const float distance = shape.whole || k < at.count ? x.at[k] - pivot : 0;

            sums = duo_of(sums.first + distance, sums.second + distance * distance);
        }
    }
    return sums;
}

static inline floats standardized(floats x, duo statistics)
{
    return scaled(minus(x, all_of(statistics.first)), statistics.second);
}

static inline void normalize_row_finish(const row_normalizing *it, int64_t row, int lane, duo sums,
                                        form shape)
{
    const rn_layer_norm *op = &it->op;
    const float each = 1 / (float)op->channels, mean = sums.first * each;
    const float variance = fdimf(sums.second * each, mean * mean);
    const duo statistics =
        duo_of(pivot_of_row(op, row, shape) + mean, 1 / sqrtf(variance + op->eps));

    if (lane == 0)
        it->statistics[row] = statistics;
    EACH_COLUMN(column, lane, it->team, op->channels) {
        const cell at = cell_at(row, column, op->channels);
        const floats x = standardized(load(op->x.any, at, shape), statistics);

        store(op->y.any, at, shape,
              plus(times(x, load_vector(op->weight, column, at.count, shape)),
                   load_vector(op->bias, column, at.count, shape)));
    }
}

static inline floats weighted_gradient(const rn_layer_norm *op, cell at, form shape)
{
    return times(load(op->dy.any, at, shape), load_vector(op->weight, at.column, at.count, shape));
}

static inline duo row_gradient_part(const row_normalizing *it, int64_t row, int lane, form shape)
{
    const rn_layer_norm *op = &it->op;
    duo sums = {0, 0};

    EACH_COLUMN(column, lane, it->team, op->channels) {
        const cell at = cell_at(row, column, op->channels);
        const floats x = standardized(load(op->x.any, at, shape), it->statistics[row]);
        const floats dy = weighted_gradient(op, at, shape);

        EACH(k)
            sums = duo_of(sums.first + dy.at[k], sums.second + dy.at[k] * x.at[k]);
    }
    return sums;
}

static inline void row_gradient_finish(const row_normalizing *it, int64_t row, int lane, duo sums,
                                       form shape)
{
    const rn_layer_norm *op = &it->op;
    const duo statistics = it->statistics[row];
    const float each = 1 / (float)op->channels;

    EACH_COLUMN(column, lane, it->team, op->channels) {
        const cell at = cell_at(row, column, op->channels);
        const floats x = standardized(load(op->x.any, at, shape), statistics);
        floats dx = weighted_gradient(op, at, shape);

        EACH(k)
            dx.at[k] = (dx.at[k] - each * (sums.first + sums.second * x.at[k])) * statistics.second;
        deliver(op->dx.any, at, shape, dx, op->add_to_dx);
    }
}

/* The gradients of the bias and of the weight. */
static inline column_sums sum_row_gradients_rows(const row_normalizing *it, share its, form shape)
{
    const rn_layer_norm *op = &it->op;
    column_sums sums = no_sums();

    for (int64_t row = its.first; row < op->rows; row += its.step) {
        const cell at = cell_at(row, its.column, op->channels);

        sums = with_terms(sums, load(op->dy.any, at, shape),
                          standardized(load(op->x.any, at, shape), it->statistics[row]));
    }
    return sums;
}

#endif
