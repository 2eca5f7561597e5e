#include "attention.h"

#include "trial/trial.h"

#include <math.h>
#include <string.h>

enum { QUERY, KEY, VALUE, PARTS };

static int64_t input_count(const rn_attention *op)
{
    return op->sequences * op->tokens * PARTS * op->heads * op->width;
}

static int64_t output_count(const rn_attention *op)
{
    return op->sequences * rn_queries(op) * op->heads * op->width;
}

static rn_operands operands(void *arguments)
{
    rn_attention *op = arguments;

    return (rn_operands){.items = {
                             {"x", RN_INPUT, &op->x, input_count(op), &op->dx, .kept = true},
                             {"y", RN_OUTPUT, &op->y, output_count(op), &op->dy, .kept = true},
                             {"saved", RN_SAVED, .field = &op->saved},
                             {"scratch", RN_SCRATCH, .field = &op->scratch},
                         }};
}

static double flops(const void *arguments)
{
    const rn_attention *op = arguments;

    return 4 * (double)output_count(op) * (double)op->tokens;
}

/* The scratch memory holds one query's weights. */
static rn_room room(rn_backend *backend, const void *arguments)
{
    const size_t bytes = (size_t)((const rn_attention *)arguments)->tokens * sizeof(double);

    (void)backend;
    return (rn_room){.forward_scratch = bytes, .backward_scratch = bytes};
}

/* `query` counts the heads of all y's tokens. This is where that head has a part of another token.
 */
static int64_t offset_of(const rn_attention *op, int64_t query, int64_t token, int part)
{
    const int64_t sequence = query / op->heads / rn_queries(op), head = query % op->heads;

    return (((sequence * op->tokens + token) * PARTS + part) * op->heads + head) * op->width;
}

static int64_t offset_of_query(const rn_attention *op, int64_t query)
{
    return offset_of(op, query, query / op->heads % rn_queries(op), QUERY);
}

static double dot(const float *a, const float *b, int64_t count)
{
    double sum = 0;

    for (int64_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void add_multiple(float *to, double factor, const float *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = (float)(to[i] + factor * from[i]);
}

static const double *weigh(const rn_attention *op, int64_t query)
{
    const float *x = op->x.f32, *q = x + offset_of_query(op, query);
    double *weights = op->scratch, highest = -INFINITY, total = 0;

    for (int64_t j = 0; j < op->tokens; j++) {
        weights[j] = dot(q, x + offset_of(op, query, j, KEY), op->width) / sqrt((double)op->width);
        highest = fmax(highest, weights[j]);
    }
    for (int64_t j = 0; j < op->tokens; j++)
        total += weights[j] = exp(weights[j] - highest);
    for (int64_t j = 0; j < op->tokens; j++)
        weights[j] /= total;
    return weights;
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_attention *op = arguments;

    (void)backend;
    memset(op->y.f32, 0, (size_t)output_count(op) * sizeof(float));
    for (int64_t query = 0; query < op->sequences * rn_queries(op) * op->heads; query++) {
        const double *weights = weigh(op, query);

        for (int64_t j = 0; j < op->tokens; j++)
            add_multiple(op->y.f32 + query * op->width, weights[j],
                         op->x.f32 + offset_of(op, query, j, VALUE), op->width);
    }
}

static void backward_query(const rn_attention *op, int64_t query)
{
    const int64_t width = op->width, q = offset_of_query(op, query);
    const float *x = op->x.f32, *dy = op->dy.f32 + query * width;
    const double *weights = weigh(op, query), mean = dot(dy, op->y.f32 + query * width, width);

    for (int64_t j = 0; j < op->tokens; j++) {
        const int64_t k = offset_of(op, query, j, KEY), v = offset_of(op, query, j, VALUE);
        const double dscore = weights[j] * (dot(dy, x + v, width) - mean) / sqrt((double)width);

        add_multiple(op->dx.f32 + v, weights[j], dy, width);
        add_multiple(op->dx.f32 + k, dscore, x + q, width);
        add_multiple(op->dx.f32 + q, dscore, x + k, width);
    }
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_attention *op = arguments;

    (void)backend;
    memset(op->dx.f32, 0, (size_t)input_count(op) * sizeof(float));
    for (int64_t query = 0; query < op->sequences * rn_queries(op) * op->heads; query++)
        backward_query(op, query);
}

/* ---- Cases ---- */

static void try_attention(trial *t, rn_attention op, double spread)
{
    set_subject(t, "%d x %d tokens, %d heads of %d%s", (int)op.sequences, (int)op.tokens,
                (int)op.heads, (int)op.width, op.first_only ? ", one query" : "");
    op.x.f32 = uniform(t, "x", input_count(&op), -spread, spread);
    try_both_passes(t, &op);
}

static void any_attention(trial *t)
{
    rn_attention op = {.sequences = pick(t, 1, 3), .first_only = t->number % 5 == 2};

    op.tokens = pick(t, 1, t->number % 4 == 3 ? 150 : 40);
    op.heads = pick(t, 1, 3);
    op.width = t->number % 2 ? 64 : pick(t, 1, 80);
    try_attention(t, op, 2);
}

/* These would overflow, were the highest score not taken off first. */
static void sharp_attention(trial *t)
{
    rn_attention op = {.sequences = 1, .tokens = pick(t, 20, 70), .heads = 2, .width = 4};

    set_subject(t, "%d tokens", (int)op.tokens);
    op.x.f32 = uniform(t, "x", input_count(&op), 6.5, 7.5);
    try_forward(t, &op);
}

static void large_attention(trial *t)
{
    try_attention(t, (rn_attention){t->number ? 1 : 16, t->number ? 1370 : 257, 6, .width = 64}, 1);
}

static const rn_cases cases[] = {
    {"attention", any_attention, 24, false},
    {"attention with large scores", sharp_attention, 3, false},
    {"a transformer's attention", large_attention, 2, true},
    {0},
};

RN_OPERATION(attention, .operands = operands, .flops = flops, .cases = cases,
             .reference = {.room = room, .forward = forward, .backward = backward});
