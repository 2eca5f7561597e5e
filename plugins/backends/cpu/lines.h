/* Where a sliding window reaches. A line is the `w` positions that share their n, t and h. */
#ifndef CPU_LINES_H
#define CPU_LINES_H

#include "work.h"

#include "plugins/operations/window.h"

enum { NO_LINE = -1 };

/* Narrow integers, because they divide several times faster. */
typedef struct place {
    int32_t n, t, h;
} place;

static inline int64_t lines_in(rn_extent e)
{
    return e.n * e.t * e.h;
}

static inline place place_of(rn_extent e, int64_t line)
{
    const int32_t frame = (int32_t)line / (int32_t)e.h, frames = (int32_t)e.t;

    return (place){frame / frames, frame % frames, (int32_t)line % (int32_t)e.h};
}

static inline int64_t line_at(rn_extent e, int64_t n, int64_t t, int64_t h)
{
    return t < 0 || t >= e.t || h < 0 || h >= e.h ? NO_LINE : (n * e.t + t) * e.h + h;
}

/* The input line that an output line reads through the kernel's frame `t` and row `h`. */
static inline int64_t line_read_by(rn_extent in, const rn_window *window, place out, int64_t t,
                                   int64_t h)
{
    return line_at(in, out.n, out.t * window->stride[0] - window->pad[0] + t,
                   out.h * window->stride[1] - window->pad[1] + h);
}

/* The inverse: the output line that reads an input line. */
static inline int64_t line_reading(rn_extent out, const rn_window *window, place in, int64_t t,
                                   int64_t h)
{
    const int32_t frame = (int32_t)(in.t + window->pad[0] - t);
    const int32_t row = (int32_t)(in.h + window->pad[1] - h);
    const int32_t frame_stride = (int32_t)window->stride[0];
    const int32_t row_stride = (int32_t)window->stride[1];

    if (frame % frame_stride != 0 || row % row_stride != 0)
        return NO_LINE;
    return line_at(out, in.n, frame / frame_stride, row / row_stride);
}

/* The kernel's columns that lie inside the input, for the output column `w`. */
static inline span columns_inside(rn_extent in, const rn_window *window, int64_t w)
{
    const int64_t left = w * window->stride[2] - window->pad[2];

    return (span){most(0, -left), least(window->kernel[2], in.w - left)};
}

#endif
