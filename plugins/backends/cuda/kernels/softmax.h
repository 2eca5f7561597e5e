/* Attention's softmax and its gradient, between products. A row is one query of one sequence. */
#ifndef CUDA_KERNELS_SOFTMAX_H
#define CUDA_KERNELS_SOFTMAX_H

#include "octet.h"

#include <float.h>

static inline duo joined_exponentials(duo a, duo b)
{
    const float highest = fmaxf(a.first, b.first);

    return duo_of(highest, a.second * expf(a.first - highest) + b.second * expf(b.first - highest));
}

/* Rows are padded to whole octets. */
static inline cell among_tokens(const weighing *op, int64_t row, int64_t column)
{
    cell at = cell_at(row, column, op->tokens);

    at.offset = row * op->row_length + column;
    return at;
}

static inline float *log_sum_of(const weighing *op, int64_t row)
{
    const int64_t sequence = quotient(row, op->queries);

    return op->log_sums + sequence * op->sequence_step + row - sequence * op->queries;
}

/* The padding gets zeros. */
static inline floats exponentials_of(floats scores, int count, float base)
{
    EACH(k)
        scores.at[k] = k < count ? expf(scores.at[k] - base) : 0;
    return scores;
}

static inline floats scores_at(const weighing *op, cell at, form shape)
{
    return scaled(load(op->scores, at, with_type(shape, false)), op->scale);
}

static inline duo softmax_part(const weighing *op, int64_t row, int lane, form shape)
{
    duo total = {-FLT_MAX, 0};

    EACH_COLUMN(column, lane, op->team, op->tokens) {
        const cell at = among_tokens(op, row, column);
        const floats scores = scores_at(op, at, shape);
        duo part = {-FLT_MAX, 0};

        EACH(k)
            part.first = k < at.count ? fmaxf(part.first, scores.at[k]) : part.first;
        const floats terms = exponentials_of(scores, at.count, part.first);

        EACH(k)
            part.second += terms.at[k];
        total = joined_exponentials(total, part);
    }
    return total;
}

static inline void softmax_finish(const weighing *op, int64_t row, int lane, duo total, form shape)
{
    if (lane == 0)
        *log_sum_of(op, row) = total.first + logf(total.second);
    EACH_COLUMN(column, lane, op->team, op->tokens) {
        const cell at = among_tokens(op, row, column);
        const floats terms = exponentials_of(scores_at(op, at, shape), at.count, total.first);

        store(op->weights, at, shape, scaled(terms, 1 / total.second));
    }
}

static inline duo score_gradient_part(const weighing *op, int64_t row, int lane, form shape)
{
    const float log_sum = *log_sum_of(op, row);
    float sum = 0;

    EACH_COLUMN(column, lane, op->team, op->tokens) {
        const cell at = among_tokens(op, row, column);
        const floats terms = times(exponentials_of(scores_at(op, at, shape), at.count, log_sum),
                                   load(op->dweights, at, with_type(shape, false)));

        EACH(k)
            sum += terms.at[k];
    }
    return duo_of(sum, 0);
}

static inline void score_gradient_finish(const weighing *op, int64_t row, int lane, duo mean,
                                         form shape)
{
    const float log_sum = *log_sum_of(op, row);

    EACH_COLUMN(column, lane, op->team, op->tokens) {
        const cell at = among_tokens(op, row, column);
        const floats weights = exponentials_of(scores_at(op, at, shape), at.count, log_sum);
        const floats excess =
            minus(load(op->dweights, at, with_type(shape, false)), all_of(mean.first));

        store(op->weights, at, shape, weights);
        store(op->dscores, at, shape, scaled(times(weights, excess), op->scale));
    }
}

#endif
