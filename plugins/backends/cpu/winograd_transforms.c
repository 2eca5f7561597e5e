/* Into and out of the Winograd domain, for a vector of channels at a time. */
#include "winograd_squares.h"

INLINE void transform(matrix *m, int side, float *points, const float *data, const tiling *t,
                      span tiles)
{
    static const float zeros[WIDTH] __attribute__((aligned(64)));
    float *addresses[POINTS];
    cursor c = cursor_at(t, tiles.first);

    for (int64_t tile = tiles.first; tile < tiles.end; tile++, points += t->stride) {
        locate(addresses, side, data, zeros, t, c);
        sandwich(m, spaced(PATCH, points, POINT_STRIDE, true), scattered(side, addresses), false,
                 t->channels);
        advance(&c, t, tile);
    }
}

void transform_patches(float *points, const float *x, const tiling *t, span tiles)
{
    transform(b_transposed, PATCH, points, x, t, tiles);
}

void transform_tiles(float *points, const float *dy, const tiling *t, span tiles)
{
    transform(a_plain, TILE, points, dy, t, tiles);
}

void restore_tiles(const float *points, float *y, const tiling *t, span tiles, bool add)
{
    float discarded[WIDTH] __attribute__((aligned(64))) = {0};
    float *addresses[TILE * TILE];
    cursor c = cursor_at(t, tiles.first);

    for (int64_t tile = tiles.first; tile < tiles.end; tile++, points += t->stride) {
        const square to = scattered(TILE, addresses);
        const square from = spaced(PATCH, points, POINT_STRIDE, true);

        locate(addresses, TILE, y, discarded, t, c);
        if (add)
            sandwich(a_transposed, to, from, true, t->channels);
        else
            sandwich(a_transposed, to, from, false, t->channels);
        advance(&c, t, tile);
    }
}

void transform_kernels(float *points, const float *weight, int64_t tap_stride, int64_t channels)
{
    sandwich(g_plain, spaced(PATCH, points, WEIGHT_STRIDE, true),
             spaced(3, weight, tap_stride, false), false, channels);
}

void restore_kernels(const float *points, float *dweight, int64_t tap_stride, int64_t channels)
{
    sandwich(g_transposed, spaced(3, dweight, tap_stride, false),
             spaced(PATCH, points, WEIGHT_STRIDE, true), true, channels);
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
