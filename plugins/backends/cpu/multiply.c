/* c (+)= a b, a tile at a time, while fetching what later tiles and the caller will need. */
#include "dense.h"

enum {
    TILE_COLUMNS = TILE_VECTORS * LANES,
    MAX_PIECES = 64,
    MAX_DENSE_PIECES = 256,
};

/* Lists pieces of the region from `next` up to at most `end`, and returns where the list ends. */
INLINE const float **list_pieces(const float **next, const float **end, region *r)
{
    int64_t row = r->row, column = r->column;

    while (next < end && row < r->rows) {
        *next++ = r->data + offset_of(r->along, row) + column;
        column += PIECE;
        if (column >= r->width) {
            row++;
            column = 0;
        }
    }
    r->row = row;
    r->column = column;
    return next;
}

static bool is_pending(const lookahead *ahead)
{
    return ahead && (ahead->regions[0].row < ahead->regions[0].rows ||
                     ahead->regions[1].row < ahead->regions[1].rows);
}

/* Lists what to fetch during the tiles that begin at `row`, and returns how many pieces. */
static int32_t plan_fetches(const float **pieces, const product *p, int64_t row)
{
    const int64_t below = row + TILE_ROWS, bottom = least(below + TILE_ROWS, p->rows);
    const int64_t spare = divide_up(p->depth * p->columns, PANEL * STEPS_PER_PIECE);
    const float **next = pieces, **end = pieces + MAX_PIECES;

    if (p->fetch_c)
        next = list_pieces(next, end, &(region){p->c, p->c_rows, bottom, p->columns, below, 0});
    if (p->fetch_a)
        next = list_pieces(next, end, &(region){p->a, p->a_rows, bottom, p->depth, below, 0});
    for (int i = 0; p->ahead && i < 2; i++)
        next = list_pieces(next, pieces + least(spare, MAX_PIECES), &p->ahead->regions[i]);
    *next = NULL;
    return (int32_t)(next - pieces);
}

/* Points at the rows from `first`, given the rows before it. */
INLINE void move_down(float **rows, const float *matrix, axis along, int64_t first, int64_t end)
{
    if (first + TILE_ROWS > end) {
        for (int i = 0; i < end - first; i++)
            rows[i] = (float *)matrix + offset_of(along, first + i);
    } else if (first == 0 || along.index) {
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++)
            rows[i] = (float *)matrix + offset_of(along, first + i);
    } else {
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++)
            rows[i] += TILE_ROWS * along.stride;
    }
}

static void multiply_by_tiles(const product *p)
{
    const int32_t steps = (int32_t)(p->depth * divide_up(p->columns, TILE_COLUMNS));
    const float *pieces[MAX_PIECES + 1];
    int32_t paced_for = 0;
    tile t;

    t.a_index = p->a_depth.index;
    t.a_stride = p->a_depth.stride;
    t.b = p->b;
    t.b_stride = p->b_stride;
    t.depth = t.interval = p->depth;
    t.add = p->add;
    t.streams = p->streams_c;
    for (int64_t row = 0; row < p->rows; row += TILE_ROWS) {
        tile_kernel *const *kernels = tile_kernels[least(TILE_ROWS, p->rows - row) - 1];

        t.pieces = pieces;
        pieces[0] = NULL;
        if (p->fetch_a || p->fetch_c || is_pending(p->ahead)) {
            const int32_t count = plan_fetches(pieces, p, row);

            if (count > 0 && count != paced_for)
                t.interval = most(1, least(t.depth, steps / count));
            paced_for = count;
        }
        move_down(t.a, p->a, p->a_rows, row, p->rows);
        move_down(t.c, p->c, p->c_rows, row, p->rows);
        for (t.column = 0; t.column < p->columns; t.column += TILE_COLUMNS) {
            const uint64_t last = (uint64_t)least(TILE_COLUMNS, p->columns - t.column) - 1;

            t.last_lanes = (int64_t)(last % LANES) + 1;
            kernels[last / LANES](&t);
        }
    }
}

static void multiply_densely(const product *p, dense_kernel kernel, int64_t rows)
{
    const int64_t spare = rows * p->depth * p->columns / (TILE_ROWS * PANEL * STEPS_PER_PIECE);
    const float *pieces[MAX_DENSE_PIECES + 1], **next = pieces;

    for (int i = 0; p->ahead && i < 2; i++)
        next = list_pieces(next, pieces + least(spare, MAX_DENSE_PIECES), &p->ahead->regions[i]);
    *next = NULL;
    kernel.run(p, rows, pieces);
}

void multiply(const product *p)
{
    const dense_kernel kernel = dense_kernel_for(p);
    const int64_t dense_rows =
        kernel.run ? (int32_t)p->rows / (int32_t)kernel.height * kernel.height : 0;

    if (dense_rows == 0) {
        multiply_by_tiles(p);
        return;
    }
    multiply_densely(p, kernel, dense_rows);
    if (dense_rows < p->rows) {
        product rest = *p;

        rest.rows -= dense_rows;
        rest.a += dense_rows * p->a_rows.stride;
        rest.c += dense_rows * p->c_rows.stride;
        multiply_by_tiles(&rest);
    }
}
