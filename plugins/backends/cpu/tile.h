/* The innermost part of `multiply`: a few rows and vectors of c, held in registers. */
#ifndef CPU_TILE_H
#define CPU_TILE_H

#include "kernels.h"

#if LANES == 16 || defined __aarch64__
#define TILE_VECTORS 4 /* there are 32 registers */
#else
#define TILE_VECTORS 2
#endif

enum {
    TILE_ROWS = 6,
    PIECE = 4 * CACHE_LINE, /* what is fetched at once */
};

typedef struct tile {
    float *a[TILE_ROWS];
    /* Step k reads a[i][a_index[k]] or, without an index, a[i][k * a_stride]. With a stride other
     * than 1, the rows must be neighbours in memory. */
    const int64_t *a_index;
    int64_t a_stride;
    const float *b;
    int64_t b_stride, depth;
    float *c[TILE_ROWS];
    int64_t column, last_lanes; /* where it begins in b and c; how much of its last vector counts */
    bool add, streams;
    /* Memory to fetch on the way, a piece every `interval` steps, up to a NULL. */
    const float *const *pieces;
    int64_t interval;
} tile;

INLINE void fetch_piece(const float *piece)
{
    UNROLLED
    for (int i = 0; i < PIECE; i += CACHE_LINE)
        __builtin_prefetch(piece + i, 0, 2);
}

/* Row k of `to` becomes column k of `from`, times `scales`, and padded with zeros to a vector. */
INLINE void transpose_into(float *to, int64_t to_stride, const float *from, int64_t stride,
                           int64_t rows, int64_t columns, vector scales)
{
    vector square[LANES];

    UNROLLED
    for (int i = 0; i < LANES; i++)
        square[i] = i < rows ? load_some(from + i * stride, columns) : splat(0);
    transpose_square(square);
    UNROLLED
    for (int k = 0; k < LANES; k++)
        if (k < columns)
            store(to + k * to_stride, scales * square[k]);
}

typedef void tile_kernel(tile *);

/* By the number of rows and of vectors, less one. */
extern tile_kernel *const tile_kernels[TILE_ROWS][TILE_VECTORS] PER_ISA(tile_kernels);

#endif
