/* With so little depth, finding the rows of each tile would cost a good part of what multiplying
 * them does. Here one loop covers all the tiles, and a's rows lie a constant apart, so that one
 * register reaches them all. That also allows tiles twice as high for half a panel. */
#include "dense.h"

enum {
    MAX_HEIGHT = 2 * TILE_ROWS,
    INTERVAL = STEPS_PER_PIECE * PANEL / (TILE_VECTORS * LANES), /* steps between two pieces */
};

typedef struct form {
    int height, vectors;
    int64_t row_stride; /* of a; if it is 1, the depth has a stride instead */
} form;

typedef struct state {
    vector sums[MAX_HEIGHT][TILE_VECTORS];
    const float *a, *b;
    int64_t a_step, b_step;
} state;

INLINE void step(state *s, form f)
{
    UNROLLED
    for (int i = 0; i < f.height; i++) {
        UNROLLED
        for (int j = 0; j < f.vectors; j++)
            s->sums[i][j] += s->a[i * f.row_stride] * load(s->b + j * LANES);
    }
    s->a += s->a_step;
    s->b += s->b_step;
}

/* Adding last keeps the sums short, and so more precise. */
INLINE void deliver(const state *s, form f, float *c, int64_t stride, bool add)
{
    UNROLLED
    for (int i = 0; i < f.height; i++, c += stride) {
        UNROLLED
        for (int j = 0; j < f.vectors; j++)
            store(c + j * LANES, add ? s->sums[i][j] + load(c + j * LANES) : s->sums[i][j]);
    }
}

INLINE void multiply_rows(const product *shared, int64_t rows, const float *const *pieces, form f)
{
    const product p = *shared;
    uintptr_t upcoming = (uintptr_t)(p.upcoming ? p.upcoming : p.b);
    /* It takes 24 rows to fetch as much as a panel holds. */
    const uintptr_t pace = p.upcoming ? TILE_VECTORS * LANES : 0;

    for (int64_t row = 0; row < rows; row += f.height)
        for (int64_t column = 0; column < p.columns; column += f.vectors * LANES) {
            float *c = p.c + row * p.c_rows.stride + column;
            state s = {.a = p.a + row * f.row_stride,
                       .b = p.b + column,
                       .a_step = f.row_stride == 1 ? p.a_depth.stride : 1,
                       .b_step = p.b_stride};

            for (int64_t k = 0; k < p.depth; k++) {
                if (k % INTERVAL == 0 && *pieces)
                    fetch_piece(*pieces++);
                __builtin_prefetch((const void *)upcoming, 0, 2);
                upcoming += pace;
                step(&s, f);
            }
            if (p.add)
                deliver(&s, f, c, p.c_rows.stride, true);
            else
                deliver(&s, f, c, p.c_rows.stride, false);
        }
}

#define DEFINE(name, row_stride) \
    static void wide_##name(const product *p, int64_t rows, const float *const *pieces) \
    { \
        multiply_rows(p, rows, pieces, (form){TILE_ROWS, TILE_VECTORS, row_stride}); \
    } \
    static void narrow_##name(const product *p, int64_t rows, const float *const *pieces) \
    { \
        multiply_rows(p, rows, pieces, (form){MAX_HEIGHT, TILE_VECTORS / 2, row_stride}); \
    }

DEFINE(transposed, 1)
DEFINE(one_panel, PANEL)
DEFINE(two_panels, 2 * PANEL)

dense_kernel dense_kernel_for(const product *p)
{
    const bool is_wide = p->columns % (TILE_VECTORS * LANES) == 0;
    dense_kernel kernel = {is_wide ? TILE_ROWS : MAX_HEIGHT, NULL};

    if (p->a_rows.index || p->a_depth.index || p->c_rows.index || p->fetch_a || p->fetch_c ||
        p->columns % (TILE_VECTORS / 2 * LANES) != 0)
        return kernel;
    if (p->a_rows.stride == 1)
        kernel.run = is_wide ? wide_transposed : narrow_transposed;
    else if (p->a_rows.stride == PANEL)
        kernel.run = is_wide ? wide_one_panel : narrow_one_panel;
    else if (p->a_rows.stride == 2 * PANEL)
        kernel.run = is_wide ? wide_two_panels : narrow_two_panels;
    return kernel;
}
