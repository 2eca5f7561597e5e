/* In resizing, each worker takes some of the channels, so that no two add to the same gradient. */
#include "plugins/operations/embedding.h"
#include "kernels.h"

#include <string.h>

typedef struct share {
    const rn_embedding *op;
    span channels;
    double *rows, *columns; /* how much each learnt one counts in the token at hand */
    float *token;           /* its embedding, or the gradient of that */
} share;

static int64_t bytes_per_worker(const rn_embedding *op)
{
    return round_up(2 * (op->learnt[0] + op->learnt[1]) + op->channels, CACHE_LINE) *
           (int64_t)sizeof(float);
}

static int workers_of(const rn_backend *backend, const rn_embedding *op)
{
    return workers_for(op->sequences * rn_embedded_tokens(op) * op->channels, backend->threads);
}

static rn_room room(rn_backend *backend, const void *op)
{
    const size_t bytes = (size_t)(workers_of(backend, op) * bytes_per_worker(op));

    return (rn_room){.forward_scratch = bytes, .backward_scratch = bytes};
}

static void add_multiple(const share *s, float *to, float factor, const float *from)
{
    for (int64_t c = s->channels.first, end = s->channels.end; c < end; c += LANES)
        add_some(to + c, factor * load_some(from + c, end - c), end - c);
}

static void copy(const share *s, float *to, const float *from)
{
    memcpy(to + s->channels.first, from + s->channels.first,
           (size_t)length(s->channels) * sizeof *to);
}

typedef void contribution(const share *, int64_t learnt, float factor);

static void each_contribution(const share *s, int64_t token, contribution *visit)
{
    const rn_embedding *op = s->op;

    if (token < op->prefix) {
        visit(s, token, 1);
        return;
    }
    rn_resizing_shares(op, 0, (token - op->prefix) / op->grid[1], s->rows);
    rn_resizing_shares(op, 1, (token - op->prefix) % op->grid[1], s->columns);
    for (int64_t h = 0; h < op->learnt[0]; h++)
        for (int64_t w = 0; s->rows[h] != 0 && w < op->learnt[1]; w++)
            if (s->columns[w] != 0)
                visit(s, op->prefix + h * op->learnt[1] + w, (float)(s->rows[h] * s->columns[w]));
}

static void add_to_token(const share *s, int64_t learnt, float factor)
{
    add_multiple(s, s->token, factor, s->op->weight + learnt * s->op->channels);
}

static void add_to_gradient(const share *s, int64_t learnt, float factor)
{
    add_multiple(s, s->op->dweight + learnt * s->op->channels, factor, s->token);
}

static void resize_token(const share *s, int64_t token)
{
    each_contribution(s, token, add_to_token);
    copy(s, (float *)s->op->prepared + token * s->op->channels, s->token);
}

static void backward_token(const share *s, int64_t token)
{
    const rn_embedding *op = s->op;

    for (int64_t n = 0; n < op->sequences; n++) {
        const int64_t at = (n * rn_embedded_tokens(op) + token) * op->channels;

        if (op->dx.f32)
            copy(s, op->dx.f32 + at, op->dy.f32 + at);
        add_multiple(s, s->token, 1, op->dy.f32 + at);
    }
    if (op->dweight)
        each_contribution(s, token, add_to_gradient);
}

static void each_token(const rn_backend *backend, const rn_embedding *op,
                       void (*visit)(const share *, int64_t token))
{
    const int workers = workers_of(backend, op);

    EACH_WORKER(worker, workers) {
        double *rows = (void *)((char *)op->scratch + worker * bytes_per_worker(op));
        double *columns = rows + op->learnt[0];
        const share s = {op, aligned_part_of(op->channels, CACHE_LINE, worker, workers), rows,
                         columns, (void *)(columns + op->learnt[1])};

        for (int64_t token = 0; token < rn_embedded_tokens(op); token++) {
            memset(s.token, 0, (size_t)op->channels * sizeof *s.token);
            visit(&s, token);
        }
    }
}

/* The embeddings at the grid's size. */
static size_t prepared_bytes(rn_backend *backend, const void *arguments)
{
    const rn_embedding *op = arguments;

    (void)backend;
    return (size_t)(rn_embedded_tokens(op) * op->channels) * sizeof(float);
}

static void prepare(rn_backend *backend, const void *op)
{
    each_token(backend, op, resize_token);
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_embedding *op = arguments;
    const int64_t count = rn_embedded_tokens(op) * op->channels;
    const int workers = workers_of(backend, op);

    EACH_WORKER(worker, workers) {
        const span mine = part_of(count, worker, workers);

        for (int64_t first = 0; first < op->sequences * count; first += count)
            for (int64_t i = mine.first; i < mine.end; i += LANES)
                store_some(op->y.f32 + first + i,
                           stream_some(op->x.f32 + first + i, mine.end - i) +
                               load_some((const float *)op->prepared + i, mine.end - i),
                           mine.end - i);
    }
}

static void backward(rn_backend *backend, const void *op)
{
    each_token(backend, op, backward_token);
}

RN_KERNEL(embedding, RN_F32, .room = room, .forward = forward, .backward = backward,
          .prepared_bytes = prepared_bytes, .prepare = prepare);
