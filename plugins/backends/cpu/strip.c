#include "strip.h"

enum { HALF = STRIP_ROWS / 2 };

typedef struct state {
    vector sums[HALF][STRIP_VECTORS];
    const float *a, *b;
    int64_t a_stride;
} state;

INLINE void step(state *s, int height, bool turned)
{
    UNROLLED
    for (int i = 0; i < height; i++) {
        UNROLLED
        for (int j = 0; j < STRIP_VECTORS; j++)
            s->sums[i][j] += s->a[turned ? i : i * s->a_stride] * load(s->b + j * LANES);
    }
    if (turned) /* each step then takes a cache line of its own */
        __builtin_prefetch(s->a + 16 * STRIP_ROWS);
    s->a += turned ? STRIP_ROWS : 1;
    s->b += STRIP_COLUMNS;
}

/* Adds a tile in memory to the sums or, with `to_memory`, stores them there. */
INLINE void exchange(state *s, float *tile, int64_t stride, int height, int64_t rows,
                     int64_t columns, bool to_memory)
{
    UNROLLED
    for (int i = 0; i < height; i++, tile += stride) {
        UNROLLED
        for (int j = 0; j < STRIP_VECTORS; j++) {
            const int64_t left = columns - j * LANES;

            if (i < rows && left > 0 && to_memory)
                store_some(tile + j * LANES, s->sums[i][j], left);
            else if (i < rows && left > 0)
                s->sums[i][j] += load_some(tile + j * LANES, left);
        }
    }
}

INLINE void finish(state *s, const strip_product *p, int64_t first, int height, int64_t rows,
                   int64_t columns)
{
    const int64_t stride = p->stride;

    for (int i = 0; i < 2; i++)
        if (p->addends[i])
            exchange(s, (float *)p->addends[i] + first * stride, stride, height, rows, columns,
                     false);
    exchange(s, p->c + first * stride, stride, height, rows, columns, true);
}

/* The rows from `first`, which is where one of the halves begins. */
INLINE void multiply_rows(const strip_product *p, int64_t first, int height, bool turned)
{
    const int64_t halfway = p->fetch_count / 2;
    const float *const *fetch = p->fetches + (first ? halfway : 0);
    const float *const *last_fetch = p->fetches + (first ? p->fetch_count : halfway);
    const float *end = p->b + p->depth * STRIP_COLUMNS;
    state s = {.a = p->a + first * (turned ? 1 : p->a_stride), .b = p->b, .a_stride = p->a_stride};

    if (p->bias)
        exchange(&s, (float *)p->bias, 0, height, height, STRIP_COLUMNS, false);
    for (; fetch < last_fetch; fetch++) {
        __builtin_prefetch(*fetch, 0, 2);
        __builtin_prefetch(*fetch + CACHE_LINE, 0, 2);
        PRAGMA(GCC unroll 1)
        for (int k = 0; k < STEPS_PER_FETCH; k++)
            step(&s, height, turned);
    }
    while (s.b < end)
        step(&s, height, turned);
    if (p->rows - first >= height && p->columns == STRIP_COLUMNS)
        finish(&s, p, first, height, height, STRIP_COLUMNS);
    else
        finish(&s, p, first, height, p->rows - first, p->columns);
}

/* Each is a function of its own, so that the compiler gives it all the registers. */
#define DEFINE(name, height, turned) \
    __attribute__((noinline)) static void name(const strip_product *p, int64_t first) \
    { \
        multiply_rows(p, first, height, turned); \
    }

DEFINE(quarter, HALF / 2, false)
DEFINE(half, HALF, false)
DEFINE(turned_half, HALF, true)

void multiply_strip(const strip_product *p)
{
    for (int64_t first = 0; first < p->rows; first += HALF)
        (p->turned ? turned_half : p->rows - first > HALF / 2 ? half : quarter)(p, first);
}
