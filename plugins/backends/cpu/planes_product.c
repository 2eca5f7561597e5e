/* The product of two views, for operands that are in the cache and may be only a few values deep.
 * There is a function for each size of tile, which runs down all the rows. */
#include "planes.h"

#if LANES == 16 || defined __aarch64__ /* there are 32 registers */
enum { MAX_HEIGHT = 8, MAX_PLANES = 3 };
#define HEIGHTS(X, n) X(1, n) X(2, n) X(3, n) X(4, n) X(5, n) X(6, n) X(7, n) X(8, n)
#define SIZES(X) HEIGHTS(X, 1) HEIGHTS(X, 2) HEIGHTS(X, 3)
#else
enum { MAX_HEIGHT = 6, MAX_PLANES = 2 };
#define HEIGHTS(X, n) X(1, n) X(2, n) X(3, n) X(4, n) X(5, n) X(6, n)
#define SIZES(X) HEIGHTS(X, 1) HEIGHTS(X, 2)
#endif

/* So that a tile's part of b stays in the first-level cache. */
enum { MAX_DEPTH = 160 };

/* What memory delivers while a tile takes one step, for each of the tile's planes. */
enum { BYTES_PER_PLANE = 22 };

typedef struct tile {
    int height, planes;
    vector sums[MAX_HEIGHT][MAX_PLANES];
    uintptr_t ahead, pace; /* each step fetches a line */
} tile;

INLINE void step(tile *t, const float *a, int64_t a_stride, const float *b, int64_t b_stride)
{
    __builtin_prefetch((const void *)t->ahead, 0, 2);
    t->ahead += t->pace;
    UNROLLED
    for (int i = 0; i < t->height; i++) {
        UNROLLED
        for (int j = 0; j < t->planes; j++)
            t->sums[i][j] += a[i * a_stride] * load(b + j * b_stride);
    }
}

INLINE void sum_over_depth(tile *t, const view_product *p, int64_t row)
{
    const float *b = p->b.at;

    if (p->transposes) {
        const float *a = p->a.at + row;

        for (int64_t k = p->depth; k > 0; k--, a += p->a.row, b += p->b.row)
            step(t, a, 1, b, p->b.plane);
    } else if (p->a.plane == LANES) {
        const float *a = p->a.at + row * p->a.row;

        for (const float *end = a + p->depth; a < end; a++, b += p->b.row)
            step(t, a, p->a.row, b, p->b.plane);
    } else {
        const float *plane = p->a.at + row * LANES;

        for (int64_t left = p->depth; left > 0; left -= LANES, plane += p->a.plane)
            for (const float *a = plane, *end = a + least(LANES, left); a < end; a++, b += p->b.row)
                step(t, a, LANES, b, p->b.plane);
    }
}

INLINE void deliver(const tile *t, view c, int64_t last_lanes, bool add)
{
    UNROLLED
    for (int i = 0; i < t->height; i++, c.at += c.row) {
        /* Otherwise the compiler works out every address in advance, and runs out of registers. */
        __asm__("" : "+r"(c.at));
        UNROLLED
        for (int j = 0; j < t->planes; j++) {
            float *to = c.at + j * c.plane;
            const int64_t lanes = j + 1 < t->planes ? LANES : last_lanes;

            store_some(to, add ? t->sums[i][j] + load_some(to, lanes) : t->sums[i][j], lanes);
        }
    }
}

INLINE void take_errand(tile *t, const view_product *p)
{
    errands *list = p->errands;

    t->ahead = (uintptr_t)p;
    if (!list || list->first == list->end)
        return;
    struct errand *next = &list->items[list->first];
    const int64_t bytes = least(next->bytes, list->pace * p->depth);

    t->ahead = (uintptr_t)next->at;
    t->pace = (uintptr_t)list->pace;
    next->at += bytes;
    next->bytes -= bytes;
    list->bytes -= bytes;
    list->first += next->bytes == 0;
}

INLINE void multiply_rows(const view_product *p, span rows, int height, int planes)
{
    const int64_t last_lanes = p->columns - (planes - 1) * LANES;

    for (int64_t row = rows.first; row < rows.end; row += height) {
        tile t = {.height = height, .planes = planes};

        take_errand(&t, p);
        sum_over_depth(&t, p, row);
        if (p->add)
            deliver(&t, view_from(p->c, row, 0), last_lanes, true);
        else
            deliver(&t, view_from(p->c, row, 0), last_lanes, false);
    }
}

#define DEFINE(height, planes) \
    static void tiles_##height##_##planes(const view_product *p, span rows) \
    { \
        multiply_rows(p, rows, height, planes); \
    }
#define LIST(height, planes) [height][planes] = tiles_##height##_##planes,

SIZES(DEFINE)

static void (*const tiles[MAX_HEIGHT + 1][MAX_PLANES + 1])(const view_product *,
                                                           span) = {SIZES(LIST)};

/* Tiles are of nearly one size, since a small one left over would be slow. */
static void multiply_block(const view_product *p)
{
    const int64_t down = divide_up(p->rows, MAX_HEIGHT), height = p->rows / down;
    const int64_t in_taller_tiles = p->rows % down * (height + 1);
    const int64_t planes = planes_in(p->columns), across = divide_up(planes, MAX_PLANES);
    view_product part = *p;

    for (int64_t i = 0; i < across; i++) {
        const span these = part_of(planes, i, across);

        part.b = view_from(p->b, 0, these.first);
        part.c = view_from(p->c, 0, these.first);
        part.columns = p->columns - these.first * LANES;
        if (in_taller_tiles)
            tiles[height + 1][length(these)](&part, (span){0, in_taller_tiles});
        tiles[height][length(these)](&part, (span){in_taller_tiles, p->rows});
    }
}

/* The errands are spread over the whole product, but no faster than memory delivers. */
static void set_pace(const view_product *p)
{
    const int64_t planes = planes_in(p->columns), across = divide_up(planes, MAX_PLANES);
    const int64_t steps = most(1, divide_up(p->rows, MAX_HEIGHT) * across * p->depth);

    p->errands->pace = least(BYTES_PER_PLANE * planes / across, 1 + p->errands->bytes / steps);
}

void multiply_views(const view_product *p)
{
    const int64_t blocks = p->rows ? divide_up(p->depth, MAX_DEPTH) : 0;
    view_product part = *p;

    if (p->errands)
        set_pace(p);
    for (int64_t i = 0; i < blocks; i++) {
        const span depth = aligned_part_of(p->depth, LANES, i, blocks);

        part.depth = length(depth);
        part.a = p->transposes ? view_from(p->a, depth.first, 0)
                               : view_from(p->a, 0, depth.first / LANES);
        part.b = view_from(p->b, depth.first, 0);
        multiply_block(&part);
        part.add = true;
    }
}
