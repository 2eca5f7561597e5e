/* Winograd's algorithm for 3x3 layers with many channels, or with a stride of 2.
 *
 * Their transformed weights would not fit the cache. So here it is a group of tiles that is
 * transformed and kept, and the weights go by, transformed a column of points at a time. That
 * leaves room for larger tiles: F(7x4, 3x3) takes 54 multiplications for 28 outputs, and fits maps
 * of 7 or 14 rows with none to spare.
 *
 * A stride of 2 makes four phases. Each is a convolution with no stride over every other row and
 * column of the input, by 2x2, 2x1, 1x2 or 1x1 of the taps. Together they take 225 multiplications
 * for 49 outputs, in place of 441. */
#ifndef CPU_WIDE_H
#define CPU_WIDE_H

#include "../conv.h"
#include "../tile.h"
#include "schemes.h"

enum {
    MOST_PLANE_POINTS = 64,
    GROUP = 72,       /* the most tiles that are transformed together */
    SIDE = 2 * CHUNK, /* and the most channels */
};

/* Some of a kernel's taps, and the algorithms that apply them. */
typedef struct phase {
    const scheme *down, *across;
    int64_t row, column; /* of the first tap */
    int64_t step;        /* between the taps */
} phase;

static inline int64_t phase_count(const rn_conv *op)
{
    return op->window.stride[1] * op->window.stride[2];
}

phase phase_of(const rn_conv *, int64_t number) PER_ISA(phase_of);

static inline int taps_in(const phase *p)
{
    return p->down->taps * p->across->taps;
}

/* One of the phase's taps, for some outputs by some inputs, in the weights or their gradient. */
static inline region tap_region(const rn_conv *op, const float *weights, const phase *p, int tap,
                                span outputs, span inputs)
{
    const int64_t row = p->row + tap / p->across->taps * p->step;
    const int64_t column = p->column + tap % p->across->taps * p->step;

    return region_of(weights + (9 * outputs.first + 3 * row + column) * op->in.c + inputs.first,
                     9 * op->in.c, length(outputs), length(inputs));
}

/* All phases have the same. */
static inline rn_extent tiles_of(rn_extent e, const phase *p)
{
    return (rn_extent){e.n, e.t, divide_up(e.h, p->down->tile), divide_up(e.w, p->across->tile), 1};
}

static inline span stretch_of(span all, int64_t first, int64_t size)
{
    return (span){first, least(first + size, all.end)};
}

/* Groups are of about one size. With a stride they are smaller, since the phases take turns at the
 * same activations, which must stay in the cache. */
static inline span group_from(const rn_conv *op, int64_t first, span tiles)
{
    const int64_t left = tiles.end - first, limit = phase_count(op) > 1 ? GROUP / 2 : GROUP;
    const int64_t size = divide_up(left, most(1, divide_up(left, limit)));

    return stretch_of(tiles, first, round_up(size, TILE_ROWS));
}

/* Some channels of an activation, seen as tiles or as the patches around them. */
typedef struct grid {
    phase phase;
    rn_extent tiles, extent;
    float *data;
    int64_t top, left; /* of the first tile */
    int64_t step;      /* between a tile's rows, and between its columns */
    span channels;
} grid;

/* The input as a phase reads it, and the output. */
grid patches_of(const rn_conv *, phase, const float *x, span channels) PER_ISA(wide_patches_of);
grid outputs_of(const rn_conv *, phase, const float *y, span channels) PER_ISA(wide_outputs_of);

/* A group of tiles in the Winograd domain. Each chunk of `width` channels has a matrix for each
 * point, column after column of points, with a row for each tile. */
typedef struct domain {
    float *data;
    span tiles;
    int64_t width, row_stride, point_stride, chunk_stride;
} domain;

static inline domain domain_at(float *data, span tiles, int64_t width, int64_t row_stride)
{
    /* An odd number of cache lines spreads the points over the cache's sets. */
    const int64_t point_stride = length(tiles) * row_stride | CACHE_LINE;

    return (domain){data, tiles, width, row_stride, point_stride, MOST_PLANE_POINTS * point_stride};
}

/* The most that a domain takes. */
#define DOMAIN_FLOATS(chunks, row_stride) \
    ((chunks)*MOST_PLANE_POINTS * (GROUP * (row_stride) + CACHE_LINE))

static inline float *matrix_at(const domain *d, int64_t chunk, int64_t point)
{
    return d->data + chunk * d->chunk_stride + point * d->point_stride;
}

static inline region region_at(const domain *d, int64_t point)
{
    return region_of(matrix_at(d, 0, point), d->row_stride, length(d->tiles), d->width);
}

/* V = B' x B; A dy A'; and y = A' points A, or y += it. */
void enter_patches(const domain *, const grid *) PER_ISA(enter_patches);
void enter_tiles(const domain *, const grid *) PER_ISA(enter_tiles);
void leave_tiles(const domain *, const grid *, bool add) PER_ISA(leave_tiles);

static inline bool is_fetched(const region *r)
{
    return r->row >= r->rows;
}

#endif
