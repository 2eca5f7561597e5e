/* Matrix products, by cuBLASLt. Sums are float32 at every precision. */
#ifndef CUDA_PRODUCTS_H
#define CUDA_PRODUCTS_H

#include "gpu.h"

static inline factor plain(const void *values, int64_t row_length)
{
    return (factor){values, row_length, false, 0};
}

static inline factor turned(factor matrix)
{
    matrix.turned = !matrix.turned;
    return matrix;
}

/* A single product whose result has no gaps, and the type of its factors. */
static inline product product_of(void *result, int64_t rows, int64_t columns, int64_t depth,
                                 factor a, factor b, bool narrow)
{
    return (product){
        rows, columns, depth, 1, a, b, result, columns, .narrow = narrow, .narrow_result = narrow};
}

/* A bias comes only with a product_of. */
void multiply(gpu *, product);

bool open_products(gpu *);
void close_products(gpu *);

#endif
