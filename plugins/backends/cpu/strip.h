/* The innermost part of `gemm`: a strip of a's rows times a packed panel of b's columns,
 * summed in registers. */
#ifndef CPU_STRIP_H
#define CPU_STRIP_H

#include "tile.h"

enum {
    STRIP_ROWS = 4 * TILE_VECTORS, /* whole vectors; each half fills the registers */
    STRIP_VECTORS = 3,
    STRIP_COLUMNS = STRIP_VECTORS * LANES,
    /* So many steps take about as long as memory needs to deliver a pair of cache lines. */
    STEPS_PER_FETCH = 4,
    FETCH = 2 * CACHE_LINE,
};

/* c = a b + bias + addends[0] + addends[1]. */
typedef struct strip_product {
    int64_t rows, columns, depth;
    const float *a; /* it has STRIP_ROWS rows, however few count */
    int64_t a_stride;
    bool turned; /* a's rows lie side by side, and it needs no stride */
    const float *b;
    float *c;
    int64_t stride;              /* of c and the addends */
    const float *bias;           /* a whole row of the tile, or NULL */
    const float *addends[2];     /* or NULL */
    const float *const *fetches; /* to prefetch on the way */
    int64_t fetch_count;
} strip_product;

static inline int64_t most_fetches(int64_t depth)
{
    return depth / STEPS_PER_FETCH * 2;
}

void multiply_strip(const strip_product *) PER_ISA(multiply_strip);

#endif
