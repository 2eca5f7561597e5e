/* The mean of tokens, and position embeddings. */
#include "sums.h"

void mean_forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_token_mean *op = arguments;
    summing sum = {plan_sums(NULL, op->sequences, op->count, op->channels),
                   evenly_spaced(op->sequences, op->tokens), evenly_spaced(op->count, 1),
                   .values = moved_by(op->x.any, op->first * op->channels, narrow)};

    sum.sums.first = op->y.any;
    sum.sums.first_is_narrow = narrow;
    sum.sums.factor = 1 / (float)op->count;
    sum_rows(self, &sum, narrow);
}

void mean_backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_token_mean *op = arguments;

    LAUNCH(self, spread_mean, op->sequences * op->tokens * octets_in(op->channels),
           any_form(narrow), op);
}

GPU_KERNEL(token_mean, .forward = mean_forward, .backward = mean_backward);

typedef struct layout {
    resizing resize;
    totalling sums;
    carving scratch;
} layout;

static layout lay_out(const rn_embedding *op, void *scratch)
{
    layout all = {{.op = *op}, .scratch = {scratch, 0}};

    for (int axis = 0; axis < 2; axis++)
        all.resize.shares[axis] =
            carve(&all.scratch, op->grid[axis] * op->learnt[axis], sizeof(double));
    all.resize.table = carve(&all.scratch, rn_embedded_tokens(op) * op->channels, sizeof(float));
    all.sums = plan_sums(&all.scratch, rn_embedded_tokens(op), op->sequences, op->channels);
    return all;
}

static rn_room embedding_room(gpu *self, const void *op, bool narrow)
{
    const size_t bytes = carved_bytes(lay_out(op, NULL).scratch);

    (void)self, (void)narrow;
    return (rn_room){0, bytes, bytes};
}

static bool is_resized(const rn_embedding *op)
{
    return op->grid[0] != op->learnt[0] || op->grid[1] != op->learnt[1];
}

static void find_shares(gpu *self, const resizing *resize)
{
    LAUNCH(self, find_shares, resize->op.grid[0] + resize->op.grid[1], any_form(false), resize);
}

static void embedding_forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_embedding *op = arguments;
    const resizing resize = lay_out(op, op->scratch).resize;
    const int64_t tokens = rn_embedded_tokens(op);
    const repeated table = {is_resized(op) ? resize.table : op->weight, .is_weight = true,
                            .repeats_rows = true, .rows = evenly_spaced(tokens, 1)};

    if (is_resized(op)) {
        find_shares(self, &resize);
        LAUNCH(self, resize, tokens * octets_in(op->channels), any_form(false), &resize);
    }
    combine(self, op->sequences * tokens,
            (combining){op->channels, {.values = op->x.any}, table, .y = op->y.any}, narrow);
}

static void embedding_backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_embedding *op = arguments;
    const layout all = lay_out(op, op->scratch);
    const int64_t tokens = rn_embedded_tokens(op);
    const int64_t learnt = op->prefix + op->learnt[0] * op->learnt[1];
    summing sum = {all.sums, evenly_spaced(tokens, 1), evenly_spaced(op->sequences, tokens),
                   .values = op->dy.any};

    if (op->dx.any)
        combine(self, op->sequences * tokens,
                (combining){op->channels, {.values = op->dy.any}, .y = op->dx.any}, narrow);
    if (!op->dweight)
        return;
    sum.sums.first = is_resized(op) ? all.resize.table : op->dweight;
    sum.sums.add = !is_resized(op);
    sum_rows(self, &sum, narrow);
    if (is_resized(op)) {
        find_shares(self, &all.resize);
        LAUNCH(self, unresize, learnt * octets_in(op->channels), any_form(false), &all.resize);
    }
}

GPU_KERNEL(embedding, .room = embedding_room, .forward = embedding_forward,
           .backward = embedding_backward);
