/* Add and multiply, where `a` has the output's shape or is absent, and `b` has all its channels. */
#include "plugins/operations/binary.h"
#include "kernels.h"

#include <string.h>

static bool accepts(rn_backend *backend, const void *arguments)
{
    const rn_binary *op = arguments;
    const int64_t a = rn_volume(op->of_a);

    (void)backend;
    return (a == 0 || a == rn_volume(op->out)) && op->of_b.c == op->out.c;
}

static bool repeats_b(const rn_binary *op)
{
    return rn_volume(op->of_b) < rn_volume(op->out);
}

/* Where b's values for a position of the output start. */
static int64_t offset_in_b(const rn_binary *op, int64_t position)
{
    const rn_extent b = op->of_b, out = op->out;
    const int64_t area = out.t * out.h * out.w;

    if (b.t * b.h * b.w == 1)
        return b.n == 1 ? 0 : position / area * b.c;
    const int64_t row = position / out.w, frame = row / out.h;
    const int64_t frame_of_b = frame / out.t % b.n * b.t + frame % out.t % b.t;

    return ((frame_of_b * b.h + row % out.h % b.h) * b.w + position % out.w % b.w) * b.c;
}

/* to = (to +) first (op) second, where a missing operand changes nothing. */
static void mix(float *to, bool add, const float *first, const float *second, bool multiplies,
                int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES) {
        const int64_t left = count - i;
        vector value = stream_some(first + i, left);

        if (second)
            value = multiplies ? value * load_some(second + i, left)
                               : value + load_some(second + i, left);
        store_some(to + i, add ? value + stream_some(to + i, left) : value, left);
    }
}

/* Mixes all of `whole`, which has the output's shape, with `b`. One of them may be NULL. */
static void mix_with_b(const rn_backend *backend, const rn_binary *op, float *to, bool add,
                       const float *whole, const float *b, bool repeats)
{
    const int64_t count = rn_volume(op->out), width = op->out.c;
    const int workers = workers_for(count, backend->threads);

    EACH_WORKER(worker, workers) {
        const span mine = aligned_part_of(count, width, worker, workers);
        const int64_t step = repeats ? width : length(mine);

        for (int64_t i = mine.first; i < mine.end; i += step) {
            const float *its_b = b ? b + (repeats ? offset_in_b(op, i / width) : i) : NULL;

            if (whole)
                mix(to + i, add, whole + i, its_b, op->multiplies, step);
            else if (its_b)
                mix(to + i, add, its_b, NULL, op->multiplies, step);
        }
    }
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_binary *op = arguments;

    mix_with_b(backend, op, op->y.f32, false, op->a.f32, op->b.f32, repeats_b(op));
}

/* Each worker sums its own channels, so that no two write to one place. */
static void sum_into_db(const rn_backend *backend, const rn_binary *op)
{
    const int64_t width = op->out.c;
    const int workers = workers_for(rn_volume(op->out), backend->threads);

    if (!op->add_to_db)
        memset(op->db.f32, 0, (size_t)rn_volume(op->of_b) * sizeof(float));
    EACH_WORKER(worker, workers) {
        const span channels = aligned_part_of(width, CACHE_LINE, worker, workers);

        for (int64_t position = 0; position < rn_positions(op->out); position++) {
            const int64_t i = position * width + channels.first;

            mix(op->db.f32 + offset_in_b(op, position) + channels.first, true, op->dy.f32 + i,
                op->multiplies ? op->a.f32 + i : NULL, true, length(channels));
        }
    }
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_binary *op = arguments;

    if (op->da.f32)
        mix_with_b(backend, op, op->da.f32, op->add_to_da, op->dy.f32,
                   op->multiplies ? op->b.f32 : NULL, op->multiplies && repeats_b(op));
    if (op->db.f32 && repeats_b(op))
        sum_into_db(backend, op);
    else if (op->db.f32)
        mix_with_b(backend, op, op->db.f32, op->add_to_db, op->dy.f32,
                   op->multiplies ? op->a.f32 : NULL, false);
}

RN_KERNEL(binary, RN_F32, .accepts = accepts, .forward = forward, .backward = backward);
