/* Finding the values of a tile or a patch, and applying a matrix to both of their sides. */
#ifndef CPU_WINOGRAD_SQUARES_H
#define CPU_WINOGRAD_SQUARES_H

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
        m(&F_4_3, half[row], before);
    }
    UNROLLED
    for (int column = 0; column < to.side; column++) {
        UNROLLED
        for (int row = 0; row < from.side; row++)
            before[row] = half[row][column];
        m(&F_4_3, after, before);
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

static inline cursor cursor_at(const tiling *t, int64_t tile)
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

#endif
