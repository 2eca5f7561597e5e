/* Max and average pooling, a line at a time. */
#include "pool.h"

#include <math.h>
#include <string.h>

/* The taps of a window that lie inside the input, which change only near the edges. */
typedef struct reach {
    span columns;
    int count;
    float numbers[RN_MAX_POOL_TAPS];
    int64_t offsets[RN_MAX_POOL_TAPS]; /* for the line's first window */
} reach;

static void find_reach(reach *r, const rn_pool *op, place at, span columns)
{
    const int64_t *kernel = op->window.kernel;

    r->columns = columns;
    r->count = 0;
    for (int64_t t = 0; t < kernel[0]; t++)
        for (int64_t h = 0; h < kernel[1]; h++) {
            const int64_t line = line_read_by(op->in, &op->window, at, t, h);

            for (int64_t w = columns.first; line != NO_LINE && w < columns.end; w++) {
                r->numbers[r->count] = (float)((t * kernel[1] + h) * kernel[2] + w);
                r->offsets[r->count++] = (line * op->in.w + w - op->window.pad[2]) * op->in.c;
            }
        }
}

typedef struct contest {
    vector best, winner, chosen;
} contest;

INLINE contest hold_contest(const float *x, int64_t shift, const reach *r, const affine *map,
                            int64_t c, int64_t left)
{
    contest so_far = {splat(map ? 0 : -INFINITY), splat(RN_NO_TAP), splat(0)};

    if (!map && r->count > 0)
        so_far.winner = splat(r->numbers[0]);
    for (int i = 0; i < r->count; i++) {
        const vector input = load_some(x + (r->offsets[i] + shift + c), left);
        const vector value = map ? apply(*map, input, c, left) : input;
        const integers wins = (value > so_far.best) | (value != value);

        so_far.best = choose(wins, value, so_far.best);
        so_far.winner = choose(wins, splat(r->numbers[i]), so_far.winner);
        so_far.chosen = choose(wins, input, so_far.chosen);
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
            const contest result = hold_contest(op.x, shift, &r, map, c, channels - c);

            store_some(op.y + i + c, result.best, channels - c);
            if (op.winners)
                store_bytes(op.winners + i + c, result.winner, channels - c);
            if (chosen)
                store_some(chosen + i + c, result.chosen, channels - c);
        }
    }
}

static void add_row(float *to, const float *from, float factor, int64_t count)
{
    for (int64_t c = 0; c < count; c += LANES)
        add_some(to + c, factor * load_some(from + c, count - c), count - c);
}

static void average_line(const rn_pool *op, int64_t line)
{
    const rn_window *window = &op->window;
    const place at = place_of(op->out, line);
    const int64_t channels = op->out.c;
    const float share = 1 / (float)rn_taps(window);
    float *y = op->y + line * op->out.w * channels;

    memset(y, 0, (size_t)(op->out.w * channels) * sizeof *y);
    for (int64_t t = 0; t < window->kernel[0]; t++)
        for (int64_t h = 0; h < window->kernel[1]; h++) {
            const int64_t source = line_read_by(op->in, window, at, t, h);

            for (int64_t w = 0; source != NO_LINE && w < op->out.w; w++) {
                const span columns = columns_inside(op->in, window, w);
                const int64_t corner = source * op->in.w + w * window->stride[2] - window->pad[2];

                for (int64_t i = columns.first; i < columns.end; i++)
                    add_row(y + w * channels, op->x + (corner + i) * channels, share, channels);
            }
        }
}

void pool_forward(rn_backend *backend, const rn_pool *op)
{
    const int workers = workers_for(rn_volume(op->in), backend->threads);

    EACH_WORKER(worker, workers)
    {
        const span lines = part_of(lines_in(op->out), worker, workers);

        for (int64_t line = lines.first; line < lines.end; line++)
            if (op->average)
                average_line(op, line);
            else
                max_line(op, line, NULL, NULL);
    }
}

void pool_rectified(const rn_pool *op, affine map, float *chosen, int threads)
{
    const int workers = workers_for(rn_volume(op->in), threads);

    EACH_WORKER(worker, workers)
    {
        const span lines = part_of(lines_in(op->out), worker, workers);
        const affine own = map;

        for (int64_t line = lines.first; line < lines.end; line++)
            max_line(op, line, &own, chosen);
    }
}

/* Adds to a line of dx what one line of dy sends through the kernel's row from `first_tap`. */
static void spread(const rn_pool *shared, int64_t to, int64_t from, int64_t first_tap,
                   const float *scale)
{
    const rn_pool op = *shared;
    const int64_t channels = op.in.c;
    const float share = 1 / (float)rn_taps(&op.window);

    for (int64_t w = 0; w < op.out.w; w++) {
        const span columns = columns_inside(op.in, &op.window, w);
        const int64_t corner = to * op.in.w + w * op.window.stride[2] - op.window.pad[2];

        for (int64_t c = 0, at = (from * op.out.w + w) * channels; c < channels; c += LANES) {
            const int64_t left = channels - c;
            const vector dy = load_some(op.dy + at + c, left);
            const vector sent = scale ? dy * load_some(scale + c, left) : dy;
            const vector winner = op.average ? splat(0) : load_bytes(op.winners + at + c, left);

            for (int64_t i = columns.first; i < columns.end; i++)
                add_some(op.dx + (corner + i) * channels + c,
                         op.average ? sent * share
                                    : choose(winner == (float)(first_tap + i), sent, splat(0)),
                         left);
        }
    }
}

void unpool_line(const rn_pool *op, int64_t line, const float *scale)
{
    const int64_t *kernel = op->window.kernel;
    const place at = place_of(op->in, line);

    for (int64_t t = 0; t < kernel[0]; t++)
        for (int64_t h = 0; h < kernel[1]; h++) {
            const int64_t from = line_reading(op->out, &op->window, at, t, h);

            if (from != NO_LINE)
                spread(op, line, from, (t * kernel[1] + h) * kernel[2], scale);
        }
}

void pool_backward(rn_backend *backend, const rn_pool *op)
{
    const int workers = workers_for(rn_volume(op->in), backend->threads);
    const int64_t width = op->in.w * op->in.c;

    EACH_WORKER(worker, workers)
    {
        const span lines = part_of(lines_in(op->in), worker, workers);

        for (int64_t line = lines.first; line < lines.end; line++) {
            memset(op->dx + line * width, 0, (size_t)width * sizeof *op->dx);
            unpool_line(op, line, NULL);
        }
    }
}
