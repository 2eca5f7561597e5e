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

INLINE void finish(state *s, const strip_product *p, int height, int64_t rows, int64_t columns)
{
    for (int i = 0; i < 2; i++)
        if (p->addends[i])
            exchange(s, (float *)p->addends[i], p->stride, height, rows, columns, false);
    exchange(s, p->c, p->stride, height, rows, columns, true);
}

INLINE void multiply_rows(const strip_product *p, int height, bool turned)
{
    const float *const *fetch = p->fetches, *const *last_fetch = fetch + p->fetch_count;
    const float *end = p->b + p->depth * STRIP_COLUMNS;
    state s = {.a = p->a, .b = p->b, .a_stride = p->a_stride};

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
    if (p->rows == height && p->columns == STRIP_COLUMNS)
        finish(&s, p, height, height, STRIP_COLUMNS);
    else
        finish(&s, p, height, p->rows, p->columns);
}

#define DEFINE(name, height, turned) \
    static void name(const strip_product *p) \
    { \
        multiply_rows(p, height, turned); \
    }

DEFINE(quarter, HALF / 2, false)
DEFINE(half, HALF, false)
DEFINE(turned_half, HALF, true)

static void multiply_half(const strip_product *p)
{
    (p->turned ? turned_half : p->rows > HALF / 2 ? half : quarter)(p);
}

void multiply_strip(const strip_product *p)
{
    strip_product part = *p;

    part.rows = least(p->rows, HALF);
    part.fetch_count = p->fetch_count / 2;
    multiply_half(&part);
    if (p->rows <= HALF)
        return;
    part.rows = p->rows - HALF;
    part.fetches += part.fetch_count;
    part.fetch_count = p->fetch_count - part.fetch_count;
    part.a += p->turned ? HALF : HALF * p->a_stride;
    part.c += HALF * p->stride;
    for (int i = 0; i < 2; i++)
        part.addends[i] = p->addends[i] ? p->addends[i] + HALF * p->stride : NULL;
    multiply_half(&part);
}
