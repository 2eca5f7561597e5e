/* One function for each size of tile, so that its sums are registers and its loops are gone. */
#include "tile.h"

typedef enum walk { ALONG_ROWS, DOWN_COLUMNS, BY_INDEX } walk;

typedef struct state {
    vector sums[TILE_ROWS][TILE_VECTORS];
    const float *a[TILE_ROWS], *b;
} state;

INLINE void step(state *s, const tile *t, int rows, int vectors, walk how, int64_t k)
{
    UNROLLED
    for (int i = 0; i < rows; i++) {
        const float a = how == ALONG_ROWS     ? s->a[i][k]
                        : how == DOWN_COLUMNS ? s->a[0][k * t->a_stride + i]
                                              : s->a[i][t->a_index[k]];

        UNROLLED
        for (int j = 0; j < vectors; j++)
            s->sums[i][j] += a * load(s->b + j * LANES);
    }
    s->b += t->b_stride;
}

INLINE void sum_over_depth(state *s, tile *t, int rows, int vectors, walk how)
{
    const float *const *pieces = t->pieces;
    int64_t k = 0;

    for (int64_t end = t->interval; *pieces && end <= t->depth; end += t->interval) {
        fetch_piece(*pieces++);
        do
            step(s, t, rows, vectors, how, k);
        while (++k < end);
    }
    for (; k < t->depth; k++)
        step(s, t, rows, vectors, how, k);
    t->pieces = pieces;
}

/* Adding last keeps the sums short, and so more precise. */
INLINE void deliver(const state *s, const tile *t, int rows, int vectors, bool add)
{
    const int64_t column = t->column, last_lanes = t->last_lanes;

    UNROLLED
    for (int i = 0; i < rows; i++) {
        float *c = t->c[i] + column;

        UNROLLED
        for (int j = 0; j < vectors; j++) {
            const int64_t left = j + 1 < vectors ? LANES : last_lanes;
            const vector sum = s->sums[i][j];

            store_some(c + j * LANES, add ? sum + load_some(c + j * LANES, left) : sum, left);
        }
    }
}

INLINE void multiply_tile(tile *t, int rows, int vectors)
{
    state s = {.b = t->b + t->column};

    UNROLLED
    for (int i = 0; i < rows; i++)
        s.a[i] = t->a[i];
    if (t->a_index)
        sum_over_depth(&s, t, rows, vectors, BY_INDEX);
    else if (t->a_stride == 1)
        sum_over_depth(&s, t, rows, vectors, ALONG_ROWS);
    else
        sum_over_depth(&s, t, rows, vectors, DOWN_COLUMNS);
    if (t->add)
        deliver(&s, t, rows, vectors, true);
    else
        deliver(&s, t, rows, vectors, false);
}

#define DEFINE(rows, vectors) \
    static void tile_##rows##_##vectors(tile *t) \
    { \
        multiply_tile(t, rows, vectors); \
    }
#define LIST(rows, vectors) [(rows)-1][(vectors)-1] = tile_##rows##_##vectors,
#define HEIGHTS(X, vectors) \
    X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors) X(5, vectors) X(6, vectors)
#if TILE_VECTORS == 4
#define SIZES(X) HEIGHTS(X, 1) HEIGHTS(X, 2) HEIGHTS(X, 3) HEIGHTS(X, 4)
#else
#define SIZES(X) HEIGHTS(X, 1) HEIGHTS(X, 2)
#endif

SIZES(DEFINE)

tile_kernel *const tile_kernels[TILE_ROWS][TILE_VECTORS] = {SIZES(LIST)};
