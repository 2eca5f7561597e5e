/* Winograd's F(4x4, 3x3): 36 multiplications for 16 outputs, in place of 144.
 *
 * With U = G w G' for a kernel and V = B' x B for a 6x6 patch, a 4x4 tile of the output is
 * A' (U * V) A, where * multiplies point by point. Summed over the input channels, each of the 36
 * points becomes a matrix product. Transposing gives the gradient dw = G' ((A dy A') * V) G. */
#ifndef CPU_WINOGRAD_H
#define CPU_WINOGRAD_H

#include "conv.h"

enum {
    TILE = 4,
    PATCH = 6,
    POINTS = PATCH * PATCH,
    WIDTH = 2 * PANEL, /* the most channels in one transform */
    BATCH = 36,        /* the most tiles */
    SMALL_BATCH = 24,
    /* Each point has a matrix of its own. The skew spreads them over the cache's sets. */
    SKEW = 33 * CACHE_LINE,
    POINT_STRIDE = BATCH * WIDTH + SKEW,
    WEIGHT_STRIDE = WIDTH * WIDTH + SKEW,
};

/* Some channels of an activation, seen as tiles or as the patches around them. */
typedef struct tiling {
    rn_extent tiles;  /* how many there are along each axis */
    rn_extent extent; /* of the activation */
    int64_t shift[3]; /* from a tile's corner to the first value that belongs to it */
    int64_t channels;
    int64_t stride; /* between the tiles in a point's matrix */
} tiling;

static inline rn_extent tiles_over(rn_extent e)
{
    return (rn_extent){e.n, e.t, divide_up(e.h, TILE), divide_up(e.w, TILE), 1};
}

/* Those of the `frames` that lie inside the extent when moved by `shift`. There may be none. */
static inline span frames_inside(rn_extent e, int64_t frames, int64_t shift)
{
    return (span){most(0, -shift), least(frames, e.t - shift)};
}

/* Leaves out the tiles of each sample's other frames. */
static inline void keep_frames(tiling *t, span frames)
{
    t->tiles.t = length(frames);
    t->shift[0] += frames.first;
}

/* Fewer tiles at a time let few channels' weights stay in the second-level cache beside them. */
static inline span batch_from(int64_t first, span tiles, const tiling *a, const tiling *b)
{
    const int64_t size = most(a->channels, b->channels) <= PANEL ? SMALL_BATCH : BATCH;

    return (span){first, least(first + size, tiles.end)};
}

/* V for each of the tiles, as a row in each point's matrix. */
void transform_patches(float *points, const float *x, const tiling *, span tiles)
    PER_ISA(transform_patches);
/* A dy A', likewise. */
void transform_tiles(float *points, const float *dy, const tiling *, span tiles)
    PER_ISA(transform_tiles);
/* y = A' points A, or y += it. */
void restore_tiles(const float *points, float *y, const tiling *, span tiles, bool add)
    PER_ISA(restore_tiles);

/* About what the transforms will first touch for these tiles. */
region region_under(const float *data, const tiling *, span tiles) PER_ISA(region_under);

/* U for one row of 36 panels, from nine rows that lie `tap_stride` apart. */
void transform_kernels(float *points, const float *weight, int64_t tap_stride, int64_t channels)
    PER_ISA(transform_kernels);
/* dweight += G' points G, likewise. */
void restore_kernels(const float *points, float *dweight, int64_t tap_stride, int64_t channels)
    PER_ISA(restore_kernels);

#endif
