#include "embedding.h"

#include "trial/trial.h"

static int64_t token_values(const rn_embedding *op)
{
    return rn_embedded_tokens(op) * op->channels;
}

static rn_operands operands(void *arguments)
{
    rn_embedding *op = arguments;
    const int64_t count = op->sequences * token_values(op);
    const int64_t weights = (op->prefix + op->learnt[0] * op->learnt[1]) * op->channels;

    return (rn_operands){
        .items = {
            {"x", RN_INPUT, &op->x, count, .gradient = &op->dx},
            {"weight", RN_WEIGHT, &op->weight, weights, &op->dweight, .dtype = RN_F32},
            {"y", RN_OUTPUT, &op->y, count, .gradient = &op->dy},
            {"prepared", RN_PREPARED, .field = &op->prepared},
            {"scratch", RN_SCRATCH, .field = &op->scratch},
        }};
}

/* The scratch memory holds the shares of the learnt rows and columns in one token. */
static rn_room room(rn_backend *backend, const void *arguments)
{
    const rn_embedding *op = arguments;
    const size_t bytes = (size_t)(op->learnt[0] + op->learnt[1]) * sizeof(double);

    (void)backend;
    return (rn_room){.forward_scratch = bytes, .backward_scratch = bytes};
}

typedef void contribution(const rn_embedding *, int64_t token, int64_t learnt, double share);

static void each_contribution(const rn_embedding *op, contribution *visit)
{
    double *rows = op->scratch, *columns = rows + op->learnt[0];

    for (int64_t token = 0; token < op->prefix; token++)
        visit(op, token, token, 1);
    for (int64_t at = 0; at < op->grid[0] * op->grid[1]; at++) {
        rn_resizing_shares(op, 0, at / op->grid[1], rows);
        rn_resizing_shares(op, 1, at % op->grid[1], columns);
        for (int64_t from = 0; from < op->learnt[0] * op->learnt[1]; from++) {
            const double share = rows[from / op->learnt[1]] * columns[from % op->learnt[1]];

            if (share != 0)
                visit(op, op->prefix + at, op->prefix + from, share);
        }
    }
}

static void add_to_tokens(const rn_embedding *op, int64_t token, int64_t learnt, double share)
{
    for (int64_t n = 0; n < op->sequences; n++)
        for (int64_t c = 0; c < op->channels; c++)
            op->y.f32[n * token_values(op) + token * op->channels + c] +=
                (float)(share * op->weight[learnt * op->channels + c]);
}

static void add_to_gradient(const rn_embedding *op, int64_t token, int64_t learnt, double share)
{
    for (int64_t n = 0; n < op->sequences; n++)
        for (int64_t c = 0; c < op->channels; c++)
            op->dweight[learnt * op->channels + c] +=
                (float)(share * op->dy.f32[n * token_values(op) + token * op->channels + c]);
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_embedding *op = arguments;

    (void)backend;
    memcpy(op->y.f32, op->x.f32, (size_t)(op->sequences * token_values(op)) * sizeof(float));
    each_contribution(op, add_to_tokens);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_embedding *op = arguments;

    (void)backend;
    if (op->dx.f32)
        memcpy(op->dx.f32, op->dy.f32, (size_t)(op->sequences * token_values(op)) * sizeof(float));
    if (op->dweight)
        each_contribution(op, add_to_gradient);
}

/* ---- Cases ---- */

static void try_embedding(trial *t, rn_embedding op)
{
    set_subject(t, "%dx%d to %dx%d, %d channels%s", (int)op.learnt[0], (int)op.learnt[1],
                (int)op.grid[0], (int)op.grid[1], (int)op.channels,
                op.antialias ? ", antialiased" : "");
    try_both_passes(t, &op);
}

static void any_embedding(trial *t)
{
    rn_embedding op = {.sequences = pick(t, 1, 4), .antialias = t->number % 2};

    op.channels = pick(t, 1, 70);
    op.prefix = pick(t, 0, 2);
    for (int axis = 0; axis < 2; axis++) {
        op.learnt[axis] = pick(t, 1, 9);
        op.grid[axis] = t->number % 3 ? pick(t, 1, 9) : op.learnt[axis];
    }
    try_embedding(t, op);
}

static void large_embedding(trial *t)
{
    try_embedding(t, (rn_embedding){16, 384, 1, {37, 37}, .grid = {16, 16}});
}

static const rn_cases cases[] = {
    {"position embeddings", any_embedding, 24, false},
    {"a transformer's position embeddings", large_embedding, 1, true},
    {0},
};

RN_OPERATION(embedding, .operands = operands, .cases = cases,
             .reference = {.room = room, .forward = forward, .backward = backward});
