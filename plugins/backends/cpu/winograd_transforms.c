/* Into and out of the Winograd domain, for a vector of channels at a time. */
#include "winograd.h"
#include "winograd_matrices.h"

/* A square of values in memory: evenly spaced, or each with an address of its own. */
typedef struct square {
    int side;
    float *first;
    int64_t stride;
    float *const *addresses;
    bool padded; /* to whole vectors */
} square;

INLINE square spaced(int side, const float *first, int64_t stride, bool padded)
{
    return (square){side, (float *)first, stride, NULL, padded};
}

INLINE square scattered(int side, float *const *addresses)
{
    return (square){.side = side, .addresses = addresses};
}

INLINE float *address(square s, int row, int column)
{
    const int i = row * s.side + column;

    return s.addresses ? s.addresses[i] : s.first + i * s.stride;
}

INLINE void sandwich_vector(matrix *m, square to, square from, bool add, int64_t c, int64_t left)
{
    vector half[PATCH][PATCH], before[PATCH], after[PATCH];

    UNROLLED
    for (int row = 0; row < from.side; row++) {
        UNROLLED
        for (int column = 0; column < from.side; column++)
            before[column] = load_some(address(from, row, column) + c, from.padded ? LANES : left);
        m(half[row], before);
    }
    UNROLLED
    for (int column = 0; column < to.side; column++) {
        UNROLLED
        for (int row = 0; row < from.side; row++)
            before[row] = half[row][column];
        m(after, before);
        UNROLLED
        for (int row = 0; row < to.side; row++) {
            float *at = address(to, row, column) + c;

            if (add)
                add_some(at, after[row], to.padded ? LANES : left);
            else
                store_some(at, after[row], to.padded ? LANES : left);
        }
    }
}

/* to = M from M', or to += it, for each channel. */
INLINE void sandwich(matrix *m, square to, square from, bool add, int64_t channels)
{
    int64_t c = 0;

    for (; c + LANES <= channels; c += LANES)
        sandwich_vector(m, to, from, add, c, LANES);
    if (c < channels)
        sandwich_vector(m, to, from, add, c, channels - c);
}

/* A tile's place, kept up without dividing. */
typedef struct cursor {
    place at;
    int64_t w;
} cursor;

static cursor cursor_at(const tiling *t, int64_t tile)
{
    return (cursor){place_of(t->tiles, tile / t->tiles.w), tile % t->tiles.w};
}

INLINE void advance(cursor *c, const tiling *t, int64_t tile)
{
    if (++c->w == t->tiles.w)
        *c = (cursor){place_of(t->tiles, (int32_t)(tile + 1) / (int32_t)t->tiles.w), 0};
}

/* The address of each value of a tile or a patch; `outside` for those beyond the edges. */
INLINE void locate(float **addresses, int side, const float *data, const float *outside,
                   const tiling *t, cursor c)
{
    const rn_extent e = t->extent;
    const int64_t frame = c.at.t + t->shift[0], top = c.at.h * TILE + t->shift[1];
    const int64_t left = c.w * TILE + t->shift[2];
    const span rows = {most(0, -top), frame < 0 || frame >= e.t ? 0 : least(side, e.h - top)};
    const span columns = {most(0, -left), least(side, e.w - left)};
    const int64_t corner = ((c.at.n * e.t + frame) * e.h + top) * e.w + left;

    UNROLLED
    for (int i = 0; i < side * side; i++)
        addresses[i] = (float *)outside;
    for (int64_t row = rows.first; row < rows.end; row++) {
        UNROLLED
        for (int column = 0; column < side; column++)
            if (column >= columns.first && column < columns.end)
                addresses[row * side + column] =
                    (float *)data + (corner + row * e.w + column) * e.c;
    }
}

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
