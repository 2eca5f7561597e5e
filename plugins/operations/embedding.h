/* Adds learnt position embeddings to tokens, resizing them to the tokens' grid. */
#ifndef RUNNER_OPERATIONS_EMBEDDING_H
#define RUNNER_OPERATIONS_EMBEDDING_H

#include "operation.h"

#include <math.h>

typedef struct rn_embedding {
    int64_t sequences, channels;
    int64_t prefix;             /* tokens before the grid, whose embeddings are used as they are */
    int64_t learnt[2], grid[2]; /* heights and widths */
    bool antialias;
    rn_in x;             /* sequences x (prefix + grid) x channels */
    const float *weight; /* (prefix + learnt) x channels */
    rn_out y;
    rn_in dy;
    rn_out dx;
    float *dweight;
    void *prepared, *scratch;
} rn_embedding;

static inline int64_t rn_embedded_tokens(const rn_embedding *op)
{
    return op->prefix + op->grid[0] * op->grid[1];
}

/* Keys's cubic, where `a` is its slope at a distance of 1. */
static inline double rn_cubic(double distance, double a)
{
    const double d = fabs(distance);

    return d < 1   ? ((a + 2) * d - (a + 3)) * d * d + 1
           : d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a
                   : 0;
}

/* Fills in how much each learnt row (axis 0) or column counts in row or column `at` of the grid,
 * as PyTorch's bicubic `interpolate` has it. */
static inline void rn_resizing_shares(const rn_embedding *op, int axis, int64_t at, double *shares)
{
    const int64_t size = op->learnt[axis];
    const double scale = (double)size / (double)op->grid[axis];
    const double centre = ((double)at + 0.5) * scale - 0.5;
    double total = 0;

    for (int64_t i = 0; i < size; i++)
        total += shares[i] =
            op->antialias ? rn_cubic(((double)i - centre) / fmax(scale, 1.0), -0.5) : 0;
    for (int64_t i = 0; op->antialias && i < size; i++)
        shares[i] /= total;
    /* Without antialiasing, the edge is repeated. */
    for (int64_t k = -1, below = (int64_t)floor(centre); !op->antialias && k <= 2; k++)
        shares[below + k < 0      ? 0
               : below + k < size ? below + k
                                  : size - 1] += rn_cubic((double)(below + k) - centre, -0.75);
}

extern const rn_operation rn_embedding_operation;

#endif
