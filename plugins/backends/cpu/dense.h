/* The fast path of `multiply`, for Winograd's thousands of small, regular products. */
#ifndef CPU_DENSE_H
#define CPU_DENSE_H

#include "multiply.h"
#include "tile.h"

/* Over a whole panel: about the rate at which memory delivers. */
enum { STEPS_PER_PIECE = 8 };

/* Computes the first `rows` rows, a multiple of its height, and fetches `pieces` up to a NULL. */
typedef struct dense_kernel {
    int64_t height;
    void (*run)(const product *, int64_t rows, const float *const *pieces);
} dense_kernel;

/* Its `run` is NULL if none suits the product. */
dense_kernel dense_kernel_for(const product *) PER_ISA(dense_kernel_for);

#endif
