/* Two sums for each channel over all positions of an activation. */
#ifndef CPU_SUMS_H
#define CPU_SUMS_H

#include "kernels.h"

typedef struct channel_sums {
    const double *first, *second;
} channel_sums;

/* Adds the terms of some rows to two arrays, which are padded to whole vectors. */
typedef void add_terms(const void *context, span rows, float *first, float *second);

/* The result lies in `scratch`, which takes `sums_scratch` floats. */
channel_sums sum_channels(rn_extent, add_terms *, const void *context, int threads, void *scratch)
    PER_ISA(sum_channels);
int64_t sums_scratch(int64_t channels, int threads) PER_ISA(sums_scratch);

INLINE void accumulate(float *sums, vector terms)
{
    store(sums, load(sums) + terms);
}

#endif
