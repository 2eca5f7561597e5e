/* Average pooling and its gradient, which connect the same positions in opposite directions. */
#include "pool.h"

#include <string.h>

INLINE void connect_lines(const rn_pool *op, int64_t in_line, int64_t out_line, bool backward)
{
    const int64_t channels = op->in.c;
    const float share = 1 / (float)rn_taps(&op->window);

    for (int64_t w = 0; w < op->out.w; w++) {
        const span columns = columns_inside(op->in, &op->window, w);
        const int64_t corner = in_line * op->in.w + w * op->window.stride[2] - op->window.pad[2];
        const int64_t out = (out_line * op->out.w + w) * channels;

        for (int64_t i = columns.first; i < columns.end; i++) {
            const int64_t in = (corner + i) * channels;
            const float *from = backward ? op->dy.f32 + out : op->x.f32 + in;
            float *to = backward ? op->dx.f32 + in : op->y.f32 + out;

            for (int64_t c = 0; c < channels; c += LANES)
                add_some(to + c, share * load_some(from + c, channels - c), channels - c);
        }
    }
}

void average_line(const rn_pool *op, int64_t line)
{
    const place at = place_of(op->out, line);
    const int64_t width = op->out.w * op->out.c;

    memset(op->y.f32 + line * width, 0, (size_t)width * sizeof *op->y.f32);
    for (int64_t t = 0; t < op->window.kernel[0]; t++)
        for (int64_t h = 0; h < op->window.kernel[1]; h++) {
            const int64_t in_line = line_read_by(op->in, &op->window, at, t, h);

            if (in_line != NO_LINE)
                connect_lines(op, in_line, line, false);
        }
}

void unaverage_line(const rn_pool *op, int64_t line)
{
    const place at = place_of(op->in, line);
    const int64_t width = op->in.w * op->in.c;

    memset(op->dx.f32 + line * width, 0, (size_t)width * sizeof *op->dx.f32);
    for (int64_t t = 0; t < op->window.kernel[0]; t++)
        for (int64_t h = 0; h < op->window.kernel[1]; h++) {
            const int64_t out_line = line_reading(op->out, &op->window, at, t, h);

            if (out_line != NO_LINE)
                connect_lines(op, line, out_line, true);
        }
}
