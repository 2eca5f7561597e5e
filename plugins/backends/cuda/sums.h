/* Sums over rows, and operands that are repeated, for the operations that need them. */
#ifndef CUDA_SUMS_H
#define CUDA_SUMS_H

#include "calls.h"

static inline lattice evenly_spaced(int64_t count, int64_t step)
{
    return (lattice){{1, 1}, {(uint32_t)count, (uint32_t)step}};
}

/* One row of an array, for every row of a matrix. */
static inline repeated same_row(const void *values)
{
    return (repeated){values, .repeats_rows = true, .rows = evenly_spaced(1, 1)};
}

/* Enough strips to fill a GPU. It depends on the shape alone, and so does the order of the sums. */
tiling tiling_for(int64_t sets, int64_t rows, int64_t columns);

/* Takes the partial sums from `scratch`. If that is NULL, one block sums all of a set's rows. */
totalling plan_sums(carving *scratch, int64_t sets, int64_t rows, int64_t columns);
duo *carve_partials(carving *scratch, tiling);
/* After a tally: delivers the sums, unless the tally has. */
void join_sums(gpu *, const totalling *);

void sum_rows(gpu *, const summing *, bool narrow);
void combine(gpu *, int64_t rows, combining, bool narrow);

/* tokens.c */
gpu_work mean_forward, mean_backward;

#endif
