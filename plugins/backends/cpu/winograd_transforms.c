/* Into and out of the Winograd domain, for a vector of channels at a time. */
#include "winograd.h"
#include "winograd_matrices.h"

/* A square of values in memory: evenly spaced, or each at an offset of its own. */
typedef struct square {
    int side;
    int64_t stride;
    const int64_t *offsets; /* OUTSIDE for one that reads as zero and is not written */
    int64_t left;           /* channels up to the end of the row */
} square;

enum { OUTSIDE = -1 };

INLINE vector get(const float *data, square s, int i)
{
    if (!s.offsets)
        return load_some(data + i * s.stride, s.left);
    return s.offsets[i] == OUTSIDE ? splat(0) : load_some(data + s.offsets[i], s.left);
}

INLINE void put(float *data, square s, int i, vector value, bool add)
{
    if (s.offsets && s.offsets[i] == OUTSIDE)
        return;
    (add ? add_some : store_some)(data + (s.offsets ? s.offsets[i] : i * s.stride), value, s.left);
}

/* to = M from M', or to += it. */
INLINE void sandwich(matrix *m, float *to, square out, const float *from, square in, bool add)
{
    vector half[PATCH][PATCH], before[PATCH], after[PATCH];

    UNROLLED
    for (int row = 0; row < in.side; row++) {
        UNROLLED
        for (int column = 0; column < in.side; column++)
            before[column] = get(from, in, row * in.side + column);
        m(half[row], before);
    }
    UNROLLED
    for (int column = 0; column < out.side; column++) {
        UNROLLED
        for (int row = 0; row < in.side; row++)
            before[row] = half[row][column];
        m(after, before);
        UNROLLED
        for (int row = 0; row < out.side; row++)
            put(to, out, row * out.side + column, after[row], add);
    }
}

INLINE square points_at(int64_t stride)
{
    return (square){PATCH, stride, NULL, LANES};
}

INLINE void locate(int64_t *offsets, int side, const tiling *t, int64_t tile)
{
    const rn_extent e = t->extent;
    const int32_t across = (int32_t)t->tiles.w;
    const place at = place_of(t->tiles, (int32_t)tile / across);
    const int64_t left = (int32_t)tile % across * TILE + t->shift[2];

    for (int row = 0; row < side; row++) {
        const int64_t line = line_at(e, at.n, at.t + t->shift[0], at.h * TILE + t->shift[1] + row);

        UNROLLED
        for (int64_t w = left; w < left + side; w++)
            *offsets++ = line == NO_LINE || w < 0 || w >= e.w ? OUTSIDE : (line * e.w + w) * e.c;
    }
}

INLINE void transform(matrix *m, int side, float *points, int64_t stride, const float *data,
                      const tiling *t, span tiles)
{
    const int64_t channels = t->channels;
    int64_t offsets[POINTS];

    for (int64_t tile = tiles.first; tile < tiles.end; tile++, points += PANEL) {
        locate(offsets, side, t, tile);
        for (int64_t c = 0; c < channels; c += LANES)
            sandwich(m, points + c, points_at(stride), data + c,
                     (square){side, 0, offsets, channels - c}, false);
    }
}

void transform_patches(float *points, int64_t stride, const float *x, const tiling *t, span tiles)
{
    transform(b_transposed, PATCH, points, stride, x, t, tiles);
}

void transform_tiles(float *points, int64_t stride, const float *dy, const tiling *t, span tiles)
{
    transform(a_plain, TILE, points, stride, dy, t, tiles);
}

void restore_tiles(const float *points, int64_t stride, float *y, const tiling *t, span tiles,
                   bool add)
{
    const int64_t channels = t->channels;
    int64_t offsets[TILE * TILE];

    for (int64_t tile = tiles.first; tile < tiles.end; tile++, points += PANEL) {
        locate(offsets, TILE, t, tile);
        for (int64_t c = 0; c < channels; c += LANES)
            sandwich(a_transposed, y + c, (square){TILE, 0, offsets, channels - c}, points + c,
                     points_at(stride), add);
    }
}

void transform_kernels(float *points, int64_t stride, const float *weight, int64_t tap_stride,
                       int64_t channels)
{
    for (int64_t c = 0; c < channels; c += LANES)
        sandwich(g_plain, points + c, points_at(stride), weight + c,
                 (square){3, tap_stride, NULL, channels - c}, false);
}

void restore_kernels(const float *points, int64_t stride, float *dweight, int64_t tap_stride,
                     int64_t channels)
{
    for (int64_t c = 0; c < channels; c += LANES)
        sandwich(g_transposed, dweight + c, (square){3, tap_stride, NULL, channels - c}, points + c,
                 points_at(stride), true);
}

/* The first position that the rows of tiles before this one leave untouched. */
static int64_t frontier(const tiling *t, int64_t tile)
{
    const rn_extent e = t->extent;
    const int64_t row = divide_up(tile, t->tiles.w);
    const place at = place_of(t->tiles, row);
    const int64_t h = at.h == 0 ? 0 : least(e.h, at.h * TILE - t->shift[1]);

    return most(0, least(rn_positions(e), ((at.n * e.t + at.t + t->shift[0]) * e.h + h) * e.w));
}

region region_under(const float *data, const tiling *t, span tiles)
{
    const int64_t first = frontier(t, tiles.first), count = frontier(t, tiles.end) - first;

    if (count <= 0)
        return (region){0};
    return region_of(data + first * t->extent.c, t->extent.c, count, t->channels);
}
