/* A block of b is packed and stays in the second-level cache while all of a's rows pass by it, a
 * strip at a time. Meanwhile the rows after these are prefetched, a band of strips ahead, and so is
 * the next block of b. */
#include "functions.h"
#include "gemm_pack.h"

enum {
    BAND_ROWS = 48, /* whole strips and, in a transposed a, whole cache lines */
    MANY_ROWS = 1600,
    LATE_BANDS = 3, /* the next block is fetched during so many; any sooner, it would be evicted */
};

typedef struct workspace {
    float panels[BLOCK_COLUMNS * BLOCK_DEPTH], strip[STRIP_ROWS * ROW_STRIDE], bias[BLOCK_COLUMNS];
    const float *fetches[(BLOCK_DEPTH + 5 * BAND_ROWS) * BLOCK_COLUMNS / FETCH];
} workspace;

_Static_assert(sizeof(workspace) <= GEMM_SCRATCH * sizeof(float), "enlarge GEMM_SCRATCH");

typedef struct block {
    span columns, depth;
    bool starts_sum, ends_sum;
} block;

/* ---- Prefetching ---- */

/* What is to be fetched during a band, an equal share during each strip's product. */
typedef struct fetch_queue {
    const float **next, **end;
    int64_t share;
} fetch_queue;

static void enqueue(fetch_queue *q, area a)
{
    const float **end = q->end;

    for (; a.rows > 0; a.rows--, a.data += a.stride)
        for (int64_t column = 0; column < a.width; column += FETCH)
            *end++ = a.data + column;
    q->end = end;
}

static void enqueue_band(fetch_queue *q, const gemm *g, const block *b, span rows)
{
    enqueue(q, area_of_factor(&g->a, rows, b->depth));
    enqueue(q, area_of(b->starts_sum ? g->residual : NULL, g->stride, rows, b->columns));
    enqueue(q, area_of(b->ends_sum ? g->slopes_at : NULL, g->stride, rows, b->columns));
    enqueue(q, area_of(g->c, g->stride, rows, b->columns));
}

/* ---- Multiplying ---- */

INLINE void apply_slopes(int32_t function, const strip_product *p, const float *x)
{
    const int64_t stride = p->stride, columns = p->columns;

    for (float *c = p->c, *end = c + p->rows * stride; c < end; c += stride, x += stride)
        if (columns == STRIP_COLUMNS) {
            UNROLLED
            for (int j = 0; j < STRIP_COLUMNS; j += LANES)
                store(c + j, through_slope(function, load(x + j), load(c + j)));
        } else
            for (int64_t j = 0, left = columns; left > 0; j += LANES, left -= LANES)
                store_some(c + j,
                           through_slope(function, load_some(x + j, left), load_some(c + j, left)),
                           left);
}

static void multiply_across(const gemm *g, const block *b, span rows, workspace *w, fetch_queue *q)
{
    strip_product p = {.rows = length(rows),
                       .depth = length(b->depth),
                       .a = w->strip,
                       .turned = g->a.transposed,
                       .stride = g->stride,
                       .a_stride = ROW_STRIDE};

    /* Whole strips that need no change are read where they lie. */
    if (!g->a.transposed && !g->a.function && p.rows == STRIP_ROWS) {
        p.a = g->a.data + rows.first * g->a.stride + b->depth.first;
        p.a_stride = g->a.stride;
    } else
        pack_strip(&g->a, rows, b->depth, b->columns.first == 0, w->strip);
    for (int64_t done = 0; done < length(b->columns); done += STRIP_COLUMNS) {
        const int64_t at = rows.first * g->stride + b->columns.first + done;

        p.columns = least(STRIP_COLUMNS, length(b->columns) - done);
        p.b = w->panels + done * p.depth;
        p.c = g->c + at;
        p.bias = b->starts_sum && g->bias ? w->bias + done : NULL;
        p.addends[0] = !b->starts_sum || g->add ? p.c : NULL;
        p.addends[1] = b->starts_sum && g->residual ? g->residual + at : NULL;
        p.fetches = q->next;
        p.fetch_count = least(q->share, q->end - q->next);
        q->next += p.fetch_count;
        multiply_strip(&p);
        if (b->ends_sum && g->slopes_at)
            WITH_FUNCTION(g->function, apply_slopes, &p, g->slopes_at + at);
    }
}

static span piece_of(span whole, int64_t piece, int64_t size)
{
    return (span){whole.first + piece * size, least(whole.first + (piece + 1) * size, whole.end)};
}

/* What follows band `i`: the next band and, towards the end, a part of the next block. */
static void enqueue_after(fetch_queue *q, const gemm *g, span rows, int64_t i, const block *b,
                          const block *next)
{
    const int64_t bands = divide_up(length(rows), BAND_ROWS), late = least(bands, LATE_BANDS);
    const area of_b = area_of_factor(&g->b, next->depth, next->columns);

    enqueue_band(q, g, i + 1 < bands ? b : next, piece_of(rows, (i + 1) % bands, BAND_ROWS));
    if (i >= bands - late)
        enqueue(q, area_of(of_b.data, of_b.stride, part_of(of_b.rows, i - (bands - late), late),
                           (span){0, of_b.width}));
}

static void multiply_block(const gemm *g, span rows, const block *b, const block *next,
                           workspace *w)
{
    pack_block(g, b->depth, b->columns, w->panels, w->bias);
    for (int64_t i = 0; i * BAND_ROWS < length(rows); i++) {
        const span band = piece_of(rows, i, BAND_ROWS);
        const int64_t strips = divide_up(length(band), STRIP_ROWS);
        const int64_t products = strips * divide_up(length(b->columns), STRIP_COLUMNS);
        fetch_queue q = {w->fetches, w->fetches, 0};

        enqueue_after(&q, g, rows, i, b, next);
        q.share = least(divide_up(q.end - q.next, products), most_fetches(length(b->depth)));
        for (int64_t strip = 0; strip < strips; strip++)
            multiply_across(g, b, piece_of(band, strip, STRIP_ROWS), w, &q);
    }
}

/* The size of the fewest equal pieces, in whole units, that are no larger than `limit`. */
static int64_t piece_size(span whole, int64_t limit, int64_t unit)
{
    return round_up(divide_up(length(whole), divide_up(length(whole), limit)), unit);
}

/* The blocks go down the depth first. After the last, their columns are empty. */
static block block_at(gemm_part part, int64_t number)
{
    /* With few rows the blocks soon change, so the cache must hold the next one too. */
    const bool is_brief = length(part.rows) < MANY_ROWS && length(part.columns) > BLOCK_COLUMNS / 2;
    const int64_t depth =
        piece_size(part.depth, is_brief ? BLOCK_DEPTH / 2 : BLOCK_DEPTH, CACHE_LINE);
    const int64_t columns = piece_size(part.columns, BLOCK_COLUMNS, STRIP_COLUMNS);
    const int64_t layers = divide_up(length(part.depth), depth), layer = number % layers;
    block b = {piece_of(part.columns, number / layers, columns), piece_of(part.depth, layer, depth),
               layer == 0, layer == layers - 1};

    if (length(b.columns) <= 0)
        b.depth = (span){0};
    return b;
}

void run_gemm(const gemm *g, gemm_part part, float *scratch)
{
    if (length(part.rows) == 0 || length(part.columns) == 0)
        return;
    block b = block_at(part, 0);

    for (int64_t number = 1; length(b.depth) > 0; number++) {
        const block next = block_at(part, number);

        multiply_block(g, part.rows, &b, &next, (workspace *)scratch);
        b = next;
    }
}
