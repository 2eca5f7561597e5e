/* Two sums for each channel of each split, over all its positions in an activation. */
#ifndef CPU_SUMS_H
#define CPU_SUMS_H

#include "kernels.h"

/* The results lie at the start of `scratch`, split after split, in `sums_size` doubles. */
typedef struct summation {
    rn_extent extent;
    int64_t splits;
    void *scratch; /* `sums_scratch` floats */
} summation;

typedef struct channel_sums {
    double *first, *second;
    double *count; /* zero, for the caller to fill in */
} channel_sums;

/* Adds the terms of some rows of one split to two arrays, which are padded to whole vectors. */
typedef void add_terms(const void *context, int64_t split, span rows, float *first, float *second);

void sum_channels(summation, add_terms *, const void *context, int threads) PER_ISA(sum_channels);
channel_sums sums_of(summation, int64_t split) PER_ISA(sums_of);
int64_t sums_size(summation) PER_ISA(sums_size);
int64_t sums_scratch(summation, int threads) PER_ISA(sums_scratch);

/* The rows of a split, numbered as if they followed one another. They come in stretches. */
typedef struct split_rows {
    int64_t count, first, stretch, period;
} split_rows;

static inline split_rows rows_of_split(rn_extent e, int64_t split, int64_t splits)
{
    const int64_t sample = e.t * e.h * e.w, count = divide_up(e.n - split, splits) * sample;

    return (split_rows){count, split * sample, splits == 1 ? count : sample, splits * sample};
}

static inline int64_t row_in_batch(split_rows rows, int64_t row)
{
    return rows.first + row / rows.stretch * rows.period + row % rows.stretch;
}

INLINE void accumulate(float *sums, vector terms)
{
    store(sums, load(sums) + terms);
}

#endif
