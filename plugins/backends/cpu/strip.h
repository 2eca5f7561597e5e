/* The innermost part of `gemm`: a packed strip of a's rows times a packed panel of b's columns,
 * summed in registers. */
#ifndef CPU_STRIP_H
#define CPU_STRIP_H

#include "tile.h"

enum {
    STRIP_ROWS = 4 * TILE_VECTORS, /* whole vectors; each half fills the registers */
    STRIP_VECTORS = 3,
    STRIP_COLUMNS = STRIP_VECTORS * LANES,
    MAX_DEPTH = 384,
    /* A packed strip has its rows so far apart or, if it is turned, side by side. */
    ROW_STRIDE = MAX_DEPTH + CACHE_LINE,
    STRIP_FLOATS = STRIP_ROWS * ROW_STRIDE,
    /* So many steps take about as long as memory needs to deliver a pair of cache lines. */
    STEPS_PER_FETCH = 4,
    FETCH = 2 * CACHE_LINE,
};

/* c = a b + bias + addends[0] + addends[1]. */
typedef struct strip_product {
    int64_t rows, columns, depth;
    const float *a, *b;
    bool turned;
    float *c;
    int64_t stride;              /* of c and the addends */
    const float *bias;           /* a whole row of the tile, or NULL */
    const float *addends[2];     /* or NULL */
    const float *const *fetches; /* to prefetch on the way; at most 2 * depth / STEPS_PER_FETCH */
    int64_t fetch_count;
} strip_product;

void multiply_strip(const strip_product *) PER_ISA(multiply_strip);

#endif
