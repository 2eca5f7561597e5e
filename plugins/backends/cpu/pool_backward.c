/* The gradient of max pooling. Each input collects from the windows that it won, so dx is written
 * once and threads never meet. */
#include "pool.h"

/* Places in the output, each with the tap through which it reads the input in question. */
typedef struct readers {
    int count;
    int64_t offsets[RN_MAX_POOL_TAPS];
    float taps[RN_MAX_POOL_TAPS];
} readers;

static void find_reading_lines(readers *lines, const rn_pool *op, int64_t line)
{
    const int64_t *kernel = op->window.kernel;
    const place at = place_of(op->in, line);

    lines->count = 0;
    for (int64_t t = 0; t < kernel[0]; t++)
        for (int64_t h = 0; h < kernel[1]; h++) {
            const int64_t reader = line_reading(op->out, &op->window, at, t, h);

            if (reader == NO_LINE)
                continue;
            lines->offsets[lines->count] = reader * op->out.w * op->out.c;
            lines->taps[lines->count++] = (float)((t * kernel[1] + h) * kernel[2]);
        }
}

/* `w` is the last window of a line that reads the input, and `column` the one it does it with. */
INLINE void find_reading_windows(readers *windows, const readers *lines, const rn_pool *op,
                                 int64_t w, int64_t column)
{
    int count = 0;

    for (; w >= 0 && column < op->window.kernel[2]; w--, column += op->window.stride[2])
        for (int i = 0; w < op->out.w && i < lines->count; i++, count++) {
            windows->offsets[count] = lines->offsets[i] + w * op->out.c;
            windows->taps[count] = lines->taps[i] + (float)column;
        }
    windows->count = count;
}

INLINE vector collect(const rn_pool *op, const readers *windows, int64_t c, int64_t left)
{
    vector sum = {0};

    for (int i = 0; i < windows->count; i++) {
        const int64_t at = windows->offsets[i] + c;
        const integers won = load_bytes(op->winners + at, left) == windows->taps[i];

        sum += choose(won, load_some(op->dy.f32 + at, left), splat(0));
    }
    return sum;
}

INLINE void unpool_line(const rn_pool *shared, int64_t line, const float *scale, const affine *map)
{
    const rn_pool op = *shared;
    const int64_t channels = op.in.c, stride = op.window.stride[2], pad = op.window.pad[2];
    int64_t last = (int32_t)pad / (int32_t)stride, column = pad - last * stride;
    readers lines, windows;

    find_reading_lines(&lines, shared, line);
    for (int64_t position = line * op.in.w; position < (line + 1) * op.in.w; position++) {
        find_reading_windows(&windows, &lines, &op, last, column);
        for (int64_t c = 0; c < channels; c += LANES) {
            const int64_t i = position * channels + c, left = channels - c;
            vector dx = collect(&op, &windows, c, left);

            if (map)
                dx = dx * load_some(scale + c, left) +
                     apply(*map, stream_some(op.x.f32 + i, left), c, left);
            fetch_ahead(op.dx.f32 + i);
            store_some(op.dx.f32 + i, dx, left);
        }
        if (++column == stride) {
            column = 0;
            last++;
        }
    }
}

void pool_backward(rn_backend *backend, const void *arguments)
{
    const rn_pool *op = arguments;
    const int workers = workers_for(rn_volume(op->in), backend->threads);

    EACH_WORKER(worker, workers) {
        const span lines = part_of(lines_in(op->in), worker, workers);

        for (int64_t line = lines.first; line < lines.end; line++)
            if (op->average)
                unaverage_line(op, line);
            else
                unpool_line(op, line, NULL, NULL);
    }
}

void unpool_normalized(const rn_pool *op, span lines, const float *scale, affine map)
{
    for (int64_t line = lines.first; line < lines.end; line++)
        unpool_line(op, line, scale, &map);
}
