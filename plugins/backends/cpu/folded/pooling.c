/* A convolution and then max pooling. Only the lines under one row of windows are kept, in a ring.
 * Coding keeps the order of values, so bytes are pooled as they are. */
#include "folded.h"

#include <string.h>

typedef uint8_t some_bytes __attribute__((vector_size(sizeof(vector))));

static int64_t pixel_bytes(const rn_folded_conv *op)
{
    return op->out.c * value_size(op->y_is_coded);
}

/* The last pixel is read in whole vectors. */
static int64_t ring_bytes(const rn_folded_conv *op)
{
    return round_up(op->pool.kernel[1] * op->convolved.w * pixel_bytes(op), LINE_BYTES) +
           LINE_BYTES;
}

static int64_t scratch_bytes(const rn_folded_conv *op)
{
    return ring_bytes(op) + direct_method.scratch_bytes(op);
}

INLINE vector greater(bool are_bytes, vector best, vector value)
{
#if LANES == 16
    if (are_bytes)
        return (vector)_mm512_max_epu8((__m512i)best, (__m512i)value);
#endif
    if (are_bytes)
        return choose((integers)((some_bytes)value > (some_bytes)best), value, best);
    /* NOLINTNEXTLINE(misc-redundant-expression): that keeps a NaN */
    return choose(value != value, value, choose(value > best, value, best));
}

INLINE void pool_line(const rn_folded_conv *op, bool are_bytes, const char *const *lines,
                      int64_t count, char *y)
{
    const int64_t pixel = pixel_bytes(op);

    for (int64_t w = 0; w < op->out.w; w++, y += pixel) {
        const span columns = columns_inside(op->convolved, &op->pool, w);
        const int64_t corner = (w * op->pool.stride[2] - op->pool.pad[2]) * pixel;

        for (int64_t i = 0; i < pixel; i += (int64_t)sizeof(vector)) {
            vector best = splat(are_bytes ? 0 : -INFINITY), value;

            for (int64_t line = 0; line < count; line++)
                for (int64_t column = columns.first; column < columns.end; column++) {
                    memcpy(&value, lines[line] + (corner + column * pixel + i), sizeof value);
                    best = greater(are_bytes, best, value);
                }
            if (pixel - i >= (int64_t)sizeof best)
                memcpy(y + i, &best, sizeof best);
            else
                memcpy(y + i, &(vector[]){best}, (size_t)(pixel - i));
        }
    }
}

/* `newest` is the last line of the convolution that is in the ring. */
static void make_line(const folded_job *job, int64_t pooled, int64_t *newest, char *scratch)
{
    const rn_folded_conv *op = job->op;
    const int64_t width = op->convolved.w, slots = op->pool.kernel[1];
    char *y = job->ending.y + pooled * op->out.w * pixel_bytes(op);
    const char *lines[MOST_RUNS];
    int64_t count = 0;

    for (int64_t h = 0; h < slots; h++) {
        const int64_t line =
            line_read_by(op->convolved, &op->pool, place_of(op->out, pooled), 0, h);

        if (line == NO_LINE)
            continue;
        const ending slot = {op, job->ending.constants,
                             scratch + line % slots * width * pixel_bytes(op),
                             line * width * op->out.c};

        if (line > *newest)
            convolve(job, &slot, (span){line * width, (line + 1) * width},
                     scratch + ring_bytes(op));
        *newest = most(*newest, line);
        lines[count++] = slot.y;
    }
    if (op->y_is_coded)
        pool_line(op, true, lines, count, y);
    else
        pool_line(op, false, lines, count, y);
}

static void run(const folded_job *job, int worker, char *scratch)
{
    EACH_OWNER(owner, job, worker) {
        const span lines = part_of(lines_in(job->op->out), owner, job->workers);

        for (int64_t line, newest = NO_LINE;
             (line = lines.first + take_task(job, owner)) < lines.end;)
            make_line(job, line, &newest, scratch);
    }
}

const folded_method pooling_method = {direct_vectors, prepare_direct, scratch_bytes, run,
                                      .reads_staged = true};
