/* c (+)= a b, a tile of c at a time. A tile stays in registers for the whole depth, and every few
 * steps of it ask for a piece of memory that a later tile or the caller will want. */
#include "multiply.h"

#if LANES == 16 || defined __aarch64__
enum { TILE_VECTORS = 4 }; /* there are 32 registers */
#else
enum { TILE_VECTORS = 2 };
#endif

enum {
    TILE_ROWS = 6,
    TILE_COLUMNS = TILE_VECTORS * LANES,
    PIECE = 4 * CACHE_LINE,
    MAX_PIECES = 64,
    STEPS_PER_PIECE = 8, /* of a whole panel: about what the memory can deliver */
};

typedef struct wishes {
    const float *pieces[MAX_PIECES];
    int32_t count, next;
    int32_t interval; /* steps between two pieces */
} wishes;

typedef struct tile {
    const product *of;
    int64_t row, column;
    wishes *wanted;
} tile;

INLINE void grant_wish(wishes *wanted)
{
    if (wanted->next == wanted->count)
        return;
    const float *piece = wanted->pieces[wanted->next++];

    UNROLLED
    for (int i = 0; i < PIECE; i += CACHE_LINE)
        __builtin_prefetch(piece + i, 0, 2);
}

INLINE void step(vector sums[TILE_ROWS][TILE_VECTORS], const float *const a[TILE_ROWS], int64_t at,
                 const float *b, int rows, int vectors)
{
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < vectors; j++)
            sums[i][j] += a[i][at] * load(b + j * LANES);
    }
}

INLINE void deliver(const tile *t, vector sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors)
{
    const product p = *t->of;
    const int64_t row = t->row, column = t->column;

    UNROLLED
    for (int i = 0; i < rows; i++) {
        float *c = p.c + offset_of(p.c_rows, row + i) + column;

        UNROLLED
        for (int j = 0; j < vectors; j++) {
            const int64_t left = j < vectors - 1 ? LANES : p.columns - column - j * LANES;

            if (p.add)
                add_some(c + j * LANES, sums[i][j], left);
            else
                store_some(c + j * LANES, sums[i][j], left);
        }
    }
}

INLINE void multiply_tile(const tile *t, int rows, int vectors)
{
    const product *p = t->of;
    const axis depth = p->a_depth;
    const int64_t b_stride = p->b_stride;
    const float *a[TILE_ROWS], *b = p->b + t->column;
    vector sums[TILE_ROWS][TILE_VECTORS];

    UNROLLED
    for (int i = 0; i < rows; i++) {
        a[i] = p->a + offset_of(p->a_rows, t->row + i);
        UNROLLED
        for (int j = 0; j < vectors; j++)
            sums[i][j] = splat(0);
    }
    for (int64_t k = 0; k < p->depth;) {
        const int64_t end = least(k + t->wanted->interval, p->depth);

        grant_wish(t->wanted);
        if (depth.index)
            for (; k < end; k++, b += b_stride)
                step(sums, a, depth.index[k], b, rows, vectors);
        else
            for (; k < end; k++, b += b_stride)
                step(sums, a, k * depth.stride, b, rows, vectors);
    }
    deliver(t, sums, rows, vectors);
}

/* One function for each size of tile. */
#define FOR_WIDTHS(apply, rows) apply(rows, 1) apply(rows, 2) apply(rows, 3) apply(rows, 4)
#define FOR_SIZES(apply) \
    FOR_WIDTHS(apply, 1) \
    FOR_WIDTHS(apply, 2) \
    FOR_WIDTHS(apply, 3) FOR_WIDTHS(apply, 4) FOR_WIDTHS(apply, 5) FOR_WIDTHS(apply, 6)
#define DEFINE_TILE(rows, vectors) \
    static void tile_##rows##_##vectors(const tile *t) \
    { \
        if ((vectors) <= TILE_VECTORS) \
            multiply_tile(t, rows, vectors); \
    }
#define LIST_TILE(rows, vectors) [rows][vectors] = tile_##rows##_##vectors,

FOR_SIZES(DEFINE_TILE)
static void (*const tiles[TILE_ROWS + 1][5])(const tile *) = {FOR_SIZES(LIST_TILE)};

static void wish_for(wishes *wanted, region *r, int64_t limit)
{
    for (; wanted->count < limit && r->row < r->rows; r->column += PIECE) {
        wanted->pieces[wanted->count++] = r->data + offset_of(r->along, r->row) + r->column;
        if (r->column + PIECE >= r->width) {
            r->row++;
            r->column = -PIECE;
        }
    }
}

/* Chooses what to fetch while working on the tiles that begin at `row`. */
static void make_wishes(wishes *wanted, const product *p, int64_t row)
{
    const int64_t next = row + TILE_ROWS, end = least(next + TILE_ROWS, p->rows);
    const int64_t spare = divide_up(p->depth * p->columns, PANEL * STEPS_PER_PIECE);
    const int32_t steps = (int32_t)(p->depth * divide_up(p->columns, TILE_COLUMNS));

    wanted->count = wanted->next = 0;
    if (p->fetch_a)
        wish_for(wanted, &(region){p->a, p->a_rows, end, p->depth, next, 0}, MAX_PIECES);
    if (p->fetch_c)
        wish_for(wanted, &(region){p->c, p->c_rows, end, p->columns, next, 0}, MAX_PIECES);
    for (int i = 0; p->ahead && i < 2; i++)
        wish_for(wanted, &p->ahead->regions[i], least(spare, MAX_PIECES));
    wanted->interval = wanted->count > 0 ? (int32_t)most(1, steps / wanted->count) : steps;
}

void multiply(const product *p)
{
    wishes wanted;

    for (int64_t row = 0; row < p->rows; row += TILE_ROWS) {
        const int64_t rows = least(TILE_ROWS, p->rows - row);

        make_wishes(&wanted, p, row);
        for (int64_t column = 0; column < p->columns; column += TILE_COLUMNS) {
            const int64_t vectors = divide_up(least(TILE_COLUMNS, p->columns - column), LANES);

            tiles[rows][vectors](&(tile){p, row, column, &wanted});
        }
    }
}
