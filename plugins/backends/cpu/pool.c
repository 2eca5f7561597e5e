/* Max pooling, a line at a time, alone or after batch normalization and ReLU. */
#include "pool.h"

#include <math.h>

/* The taps of a window that lie inside the input, which change only near the edges. */
typedef struct reach {
    span columns;
    int count;
    int64_t next_line; /* from a value to its like under the next line of windows */
    float numbers[RN_MAX_POOL_TAPS];
    int64_t offsets[RN_MAX_POOL_TAPS]; /* for the line's first window */
} reach;

static void find_reach(reach *r, const rn_pool *op, place at, span columns)
{
    const int64_t *kernel = op->window.kernel;

    r->columns = columns;
    r->count = 0;
    r->next_line = op->window.stride[1] * op->in.w * op->in.c;
    for (int64_t t = 0; t < kernel[0]; t++)
        for (int64_t h = 0; h < kernel[1]; h++) {
            const int64_t line = line_read_by(op->in, &op->window, at, t, h);

            for (int64_t w = columns.first; line != NO_LINE && w < columns.end; w++) {
                r->numbers[r->count] = (float)((t * kernel[1] + h) * kernel[2] + w);
                r->offsets[r->count++] = (line * op->in.w + w - op->window.pad[2]) * op->in.c;
            }
        }
}

INLINE contest hold_contest(const float *x, int64_t shift, const reach *r, const affine *map,
                            int64_t c, int64_t left)
{
    contest so_far = {splat(map ? 0 : -INFINITY), splat(RN_NO_TAP), splat(0)};

    if (!map && r->count > 0)
        so_far.winner = splat(r->numbers[0]);
    for (int i = 0; i < r->count; i++) {
        const float *at = x + (r->offsets[i] + shift + c);
        const vector input = load_some(at, left);

        __builtin_prefetch(at + r->next_line, 0, 2);
        challenge(&so_far, map ? apply(*map, input, c, left) : input, r->numbers[i], input);
    }
    return so_far;
}

INLINE void max_line(const rn_pool *shared, int64_t line, const affine *map, float *chosen)
{
    const rn_pool op = *shared;
    const place at = place_of(op.out, line);
    const int64_t channels = op.out.c;
    reach r;

    for (int64_t w = 0; w < op.out.w; w++) {
        const span columns = columns_inside(op.in, &op.window, w);
        const int64_t shift = w * op.window.stride[2] * channels;

        if (w == 0 || columns.first != r.columns.first || columns.end != r.columns.end)
            find_reach(&r, shared, at, columns);
        for (int64_t c = 0, i = (line * op.out.w + w) * channels; c < channels; c += LANES) {
            const contest result = hold_contest(op.x.f32, shift, &r, map, c, channels - c);

            store_some(op.y.f32 + i + c, result.best, channels - c);
            if (op.winners)
                store_bytes(op.winners + i + c, result.winner, channels - c);
            if (chosen)
                store_some(chosen + i + c, result.chosen, channels - c);
        }
    }
}

static void pool_forward(rn_backend *backend, const void *arguments)
{
    const rn_pool *op = arguments;
    const int workers = workers_for(rn_volume(op->in), backend->threads);

    EACH_WORKER(worker, workers) {
        const span lines = part_of(lines_in(op->out), worker, workers);

        for (int64_t line = lines.first; line < lines.end; line++)
            if (op->average)
                average_line(op, line);
            else
                max_line(op, line, NULL, NULL);
    }
}

void pool_rectified(const rn_pool *op, span lines, affine map, float *chosen)
{
    for (int64_t line = lines.first; line < lines.end; line++)
        max_line(op, line, &map, chosen);
}

RN_KERNEL(pool, RN_F32, .room = rn_pool_room, .forward = pool_forward, .backward = pool_backward);
