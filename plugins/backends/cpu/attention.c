/* Attention, for one head and one panel of queries at a time, so that the scores never leave the
 * cache. The backward pass works them out again.
 *
 * The scores have a row for each key and a column for each query. A softmax then runs down the
 * columns, one query in each lane, and takes no sum across a vector. */
#include "plugins/operations/attention.h"
#include "each_vector.h"
#include "functions.h"
#include "multiply.h"
#include "tile.h"

#include <math.h>
#include <string.h>

enum { QUERY, KEY, VALUE, PARTS };

/* One head of one sequence, and a worker's copies of it. */
typedef struct head {
    int64_t tokens, queries, width;
    int64_t stride;             /* of the copies that have a row for each token */
    int64_t x_stride, y_stride; /* from one token to the next in the operands */
    int64_t in_x, in_y;         /* where the head begins in them */
    int64_t next_in_x;          /* the next head */
    float scale;                /* of the scores */
    float *log_totals;          /* saved: the logarithm of each query's denominator */

    float *keys, *values;   /* tokens x stride */
    float *scores;          /* tokens x PANEL */
    float *turned;          /* width x PANEL: the transpose of some queries, or of their dy */
    float *rows;            /* PANEL x stride: the same, not transposed */
    float *dkeys, *dvalues; /* these three are for the backward pass */
    float *dscores;
} head;

static int64_t floats_per_worker(const rn_attention *op, bool backward)
{
    const int64_t stride = round_up(op->width, PANEL);

    return 2 * stride * PANEL + (backward ? 2 : 1) * op->tokens * (2 * stride + PANEL);
}

static int workers_of(const rn_backend *backend, const rn_attention *op)
{
    return workers_for(op->sequences * op->heads * op->tokens * op->tokens, backend->threads);
}

static rn_room room(rn_backend *backend, const void *arguments)
{
    const rn_attention *op = arguments;
    const size_t each = (size_t)workers_of(backend, op) * sizeof(float);
    const int64_t queries = op->sequences * op->heads * round_up(rn_queries(op), LANES);

    return (rn_room){(size_t)queries * sizeof(float), each * (size_t)floats_per_worker(op, false),
                     each * (size_t)floats_per_worker(op, true)};
}

static void copy_rows(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                      int64_t rows, int64_t width, float factor)
{
    for (int64_t row = 0; row < rows; row++, to += to_stride, from += from_stride)
        EACH_VECTOR(i, left, width,
                    { store_some(to + i, factor * load_some(from + i, left), left); });
}

/* Pads the rows with zeros to whole vectors, as `multiply` reads them. */
static void take_rows(const head *h, float *to, const float *from, int64_t from_stride,
                      int64_t rows, float factor)
{
    for (int64_t row = 0; h->width % LANES && row < rows; row++)
        store(to + row * h->stride + h->width / LANES * LANES, splat(0));
    copy_rows(to, h->stride, from, from_stride, rows, h->width, factor);
}

/* `number` counts the heads of all sequences, and a sequence has `rows` of each head. */
static int64_t start_of(const rn_attention *op, int64_t number, int64_t rows)
{
    return (number / op->heads * rows * op->heads + number % op->heads) * op->width;
}

/* The keys carry the scale of the scores. */
static head take_head(const rn_attention *op, int64_t number, int worker, bool backward)
{
    const int64_t channels = op->heads * op->width, stride = round_up(op->width, PANEL);
    head h = {.tokens = op->tokens,
              .queries = rn_queries(op),
              .width = op->width,
              .stride = stride,
              .x_stride = PARTS * channels,
              .y_stride = channels,
              .in_x = start_of(op, number, PARTS * op->tokens),
              .in_y = start_of(op, number, rn_queries(op)),
              .next_in_x =
                  start_of(op, (number + 1) % (op->sequences * op->heads), PARTS * op->tokens),
              .scale = 1 / sqrtf((float)op->width),
              .log_totals = (float *)op->saved + number * round_up(rn_queries(op), LANES),
              .turned = (float *)op->scratch + worker * floats_per_worker(op, backward)};

    h.rows = h.turned + stride * PANEL;
    h.keys = h.rows + stride * PANEL;
    h.values = h.keys + h.tokens * stride;
    h.scores = h.values + h.tokens * stride;
    if (backward) {
        h.dkeys = h.scores + h.tokens * PANEL;
        h.dvalues = h.dkeys + h.tokens * stride;
        h.dscores = h.dvalues + h.tokens * stride;
    }
    take_rows(&h, h.keys, op->x.f32 + h.in_x + KEY * channels, h.x_stride, h.tokens, h.scale);
    take_rows(&h, h.values, op->x.f32 + h.in_x + VALUE * channels, h.x_stride, h.tokens, 1);
    return h;
}

/* Some tokens' keys and values, or their gradients, of the head that begins at `x`. */
static lookahead keys_and_values(const head *h, const float *x, span tokens)
{
    x += tokens.first * h->x_stride;
    return (lookahead){{region_of(x + KEY * h->y_stride, h->x_stride, length(tokens), h->width),
                        region_of(x + VALUE * h->y_stride, h->x_stride, length(tokens), h->width)}};
}

/* Those that follow `queries`, in this head or the next. */
static region next_queries(const head *h, const float *x, span queries)
{
    const int64_t left = h->queries - queries.end;

    return region_of(x + (left ? h->in_x + queries.end * h->x_stride : h->next_in_x), h->x_stride,
                     least(PANEL, left ? left : h->queries), h->width);
}

/* ---- The three kinds of product ---- */

/* scores[key][query] = of_keys[key] . of_queries[query], and h->rows becomes of_queries. */
static void score(const head *h, float *scores, const float *of_keys, const float *of_queries,
                  int64_t stride, int64_t queries, lookahead *ahead)
{
    take_rows(h, h->rows, of_queries, stride, queries, 1);
    pack_transposed(h->turned, h->rows, h->stride, h->width, queries);
    multiply(&(product){h->tokens, round_up(queries, LANES), h->width, .a = of_keys,
                        .a_rows.stride = h->stride, .a_depth.stride = 1, .b = h->turned,
                        .b_stride = PANEL, .c = scores, .c_rows.stride = PANEL, .ahead = ahead});
}

static void multiply_across_width(const head *h, product p)
{
    p.b_stride = h->stride;
    for (int64_t done = 0; done < h->width; done += PANEL, p.b += PANEL, p.c += PANEL) {
        p.columns = least(PANEL, h->width - done);
        multiply(&p);
    }
}

/* sums[query] = the sum of weights[key][query] * of_keys[key]. */
static void sum_over_keys(const head *h, float *sums, int64_t stride, const float *weights,
                          const float *of_keys, int64_t queries, lookahead *ahead)
{
    multiply_across_width(h, (product){queries, .depth = h->tokens, .a = weights,
                                       .a_rows.stride = 1, .a_depth.stride = PANEL, .b = of_keys,
                                       .c = sums, .c_rows.stride = stride, .ahead = ahead});
}

/* sums[key] += the sum of weights[key][query] * h->rows[query]. The first queries start it. */
static void sum_over_queries(const head *h, float *sums, const float *weights, span queries,
                             lookahead *ahead)
{
    multiply_across_width(h, (product){h->tokens, .depth = length(queries), .a = weights,
                                       .a_rows.stride = PANEL, .a_depth.stride = 1, .b = h->rows,
                                       .c = sums, .c_rows.stride = h->stride,
                                       .add = queries.first > 0, .ahead = ahead});
}

/* ---- Forward ---- */

/* Turns some vectors of columns into exponentials, and gives each column one over its total. */
INLINE void exponentiate(float *scores, int64_t keys, int vectors, float *shares, float *log_totals)
{
    vector highest[TILE_VECTORS], totals[TILE_VECTORS] = {0};

    UNROLLED
    for (int j = 0; j < vectors; j++)
        highest[j] = load(scores + j * LANES);
    for (const float *row = scores; row < scores + keys * PANEL; row += PANEL) {
        UNROLLED
        for (int j = 0; j < vectors; j++)
            highest[j] =
                choose(load(row + j * LANES) > highest[j], load(row + j * LANES), highest[j]);
    }
    for (float *row = scores; row < scores + keys * PANEL; row += PANEL) {
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            const vector weight = power_of_two(LOG2_OF_E * (load(row + j * LANES) - highest[j]));

            store(row + j * LANES, weight);
            totals[j] += weight;
        }
    }
    UNROLLED
    for (int j = 0; j < vectors; j++) {
        store(shares + j * LANES, totals[j]);
        store(log_totals + j * LANES, highest[j]);
    }
    for (int i = 0; i < vectors * LANES; i++) {
        log_totals[i] += logf(shares[i]);
        shares[i] = 1 / shares[i];
    }
}

static void softmax(const head *h, span queries, float *shares)
{
    float *log_totals = h->log_totals + queries.first;
    int64_t i = 0;

    for (; i + TILE_VECTORS * LANES <= length(queries); i += TILE_VECTORS * LANES)
        exponentiate(h->scores + i, h->tokens, TILE_VECTORS, shares + i, log_totals + i);
    for (; i < length(queries); i += LANES)
        exponentiate(h->scores + i, h->tokens, 1, shares + i, log_totals + i);
}

static void attend(const rn_attention *op, const head *h, span queries)
{
    const int64_t count = length(queries);
    const float *q = op->x.f32 + h->in_x + queries.first * h->x_stride;
    float *y = op->y.f32 + h->in_y + queries.first * h->y_stride, shares[PANEL];
    lookahead ahead = {
        {region_of(y, h->y_stride, count, h->width), next_queries(h, op->x.f32, queries)}};
    lookahead next_head = keys_and_values(h, op->x.f32 + h->next_in_x, queries);

    score(h, h->scores, h->keys, q, h->x_stride, count, &ahead);
    softmax(h, queries, shares);
    sum_over_keys(h, h->rows, h->stride, h->scores, h->values, count, &next_head);
    for (int64_t i = 0; i < count; i++)
        copy_rows(y + i * h->y_stride, 0, h->rows + i * h->stride, 0, 1, h->width, shares[i]);
}

static span panel_of(const rn_attention *op, int64_t panel)
{
    return (span){panel * PANEL, least(rn_queries(op), (panel + 1) * PANEL)};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_attention *op = arguments;
    const int64_t panels = divide_up(rn_queries(op), PANEL);
    const int workers = workers_of(backend, op);

    EACH_WORKER(worker, workers) {
        const span tasks = part_of(op->sequences * op->heads * panels, worker, workers);

        for (int64_t task = tasks.first; task < tasks.end;) {
            const head h = take_head(op, task / panels, worker, false);

            do
                attend(op, &h, panel_of(op, task % panels));
            while (++task < tasks.end && task % panels);
        }
    }
}

/* ---- Backward ---- */

/* Turns the scores into weights, and the weights' gradients into the scores'. */
static void differentiate(const head *h, int64_t column, vector log_totals, vector means)
{
    float *scores = h->scores + column, *dscores = h->dscores + column;

    for (int64_t at = 0, end = h->tokens * PANEL; at < end; at += PANEL) {
        const vector weight = power_of_two(LOG2_OF_E * (load(scores + at) - log_totals));

        store(scores + at, weight);
        store(dscores + at, weight * (load(dscores + at) - means));
    }
}

/* y . dy for a vector's width of queries: the mean gradient of each one's weights. */
static vector mean_gradients(const head *h, const float *y, int64_t column, int64_t queries)
{
    vector products[LANES] = {0}, means = {0};

    for (int64_t i = column; i < least(column + LANES, queries); i++)
        for (int64_t c = 0; c < h->width; c += LANES)
            products[i - column] += load_some(y + i * h->y_stride + c, h->width - c) *
                                    load(h->rows + i * h->stride + c);
    transpose_square(products);
    for (int i = 0; i < LANES; i++)
        means += products[i];
    return means;
}

static void attend_backward(const rn_attention *op, const head *h, span queries)
{
    const int64_t count = length(queries);
    const int64_t in_x = h->in_x + queries.first * h->x_stride;
    const int64_t in_y = h->in_y + queries.first * h->y_stride;
    const float *q = op->x.f32 + in_x, *y = op->y.f32 + in_y, *dy = op->dy.f32 + in_y;
    float *dq = op->dx.f32 + in_x;
    lookahead soon = {
        {region_of(dy, h->y_stride, count, h->width), region_of(y, h->y_stride, count, h->width)}};
    lookahead later = {
        {region_of(dq, h->x_stride, count, h->width), next_queries(h, op->x.f32, queries)}};
    lookahead results = keys_and_values(h, op->dx.f32 + h->in_x, queries);
    lookahead next_head = keys_and_values(h, op->x.f32 + h->next_in_x, queries);

    score(h, h->scores, h->keys, q, h->x_stride, count, &soon);
    score(h, h->dscores, h->values, dy, h->y_stride, count, &later);
    for (int64_t i = 0; i < count; i += LANES)
        differentiate(h, i, load(h->log_totals + queries.first + i),
                      mean_gradients(h, y, i, count));
    sum_over_queries(h, h->dvalues, h->scores, queries, &results);
    take_rows(h, h->rows, q, h->x_stride, count, h->scale);
    sum_over_queries(h, h->dkeys, h->dscores, queries, &next_head);
    sum_over_keys(h, dq, h->x_stride, h->dscores, h->keys, count, NULL);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_attention *op = arguments;
    const int workers = workers_of(backend, op);

    EACH_WORKER(worker, workers) {
        const span heads = part_of(op->sequences * op->heads, worker, workers);

        for (int64_t number = heads.first; number < heads.end; number++) {
            const head h = take_head(op, number, worker, true);
            float *dx = op->dx.f32 + h.in_x;

            for (int64_t panel = 0; panel * PANEL < h.queries; panel++)
                attend_backward(op, &h, panel_of(op, panel));
            for (int64_t token = h.queries; token < h.tokens; token++)
                memset(dx + token * h.x_stride, 0, (size_t)h.width * sizeof *dx);
            copy_rows(dx + KEY * h.y_stride, h.x_stride, h.dkeys, h.stride, h.tokens, h.width, 1);
            copy_rows(dx + VALUE * h.y_stride, h.x_stride, h.dvalues, h.stride, h.tokens, h.width,
                      1);
        }
    }
}

RN_KERNEL(attention, RN_F32, .room = room, .forward = forward, .backward = backward);
