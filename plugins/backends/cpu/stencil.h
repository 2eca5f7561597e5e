/* Depthwise convolution of one plane of one image, for the usual windows: 3x3, 5x5 or 7x7, padded
 * by half their side, with a stride of 1 or 2.
 *
 * The plane that the window slides over is "framed": its lines lie a `pitch` apart, between
 * margins of zeros. The caller clears the frame once, and then writes only the lines' values. */
#ifndef CPU_STENCIL_H
#define CPU_STENCIL_H

#include "planes.h"
#include "plugins/operations/conv.h"

enum {
    STRIP = 7,            /* the outputs that are held in registers; it divides 224 / 32 */
    OVERHANG = 2 * STRIP, /* vectors after the end of a result, which may be overwritten */
};

typedef struct stencil {
    int64_t side, stride;
    rn_extent in, out;
    int64_t margin, in_pitch, out_pitch; /* in vectors */
} stencil;

static inline bool is_stencil(const rn_conv *op)
{
    const rn_window *w = &op->window;
    const int64_t side = w->kernel[1];

    return op->groups == op->in.c && op->groups == op->out.c && w->kernel[0] == 1 &&
           w->stride[0] == 1 && w->pad[0] == 0 && (side == 3 || side == 5 || side == 7) &&
           w->kernel[2] == side && w->pad[1] == side / 2 && w->pad[2] == side / 2 &&
           w->stride[1] <= 2 && w->stride[2] == w->stride[1];
}

static inline stencil stencil_of(const rn_conv *op)
{
    const int64_t side = op->window.kernel[1], stride = op->window.stride[1];
    const int64_t width = round_up(op->out.w, STRIP), margin = side / 2;

    return (stencil){side,          stride, op->in, op->out, margin, width * stride + margin,
                     width + margin};
}

/* The vectors in a frame. Neighbouring lines share a margin. */
static inline int64_t frame_size(const stencil *s, int64_t lines, int64_t pitch)
{
    return lines * pitch + s->margin;
}

/* The input lines that some output lines read. */
static inline span lines_under(const stencil *s, span out)
{
    return (span){most(0, out.first * s->stride - s->margin),
                  least(s->in.h, (out.end - 1) * s->stride + s->margin + 1)};
}

/* The output lines that read some input lines. */
static inline span lines_over(const stencil *s, span in)
{
    return (span){divide_up(most(0, in.first - s->margin), s->stride),
                  least(s->out.h, (in.end - 1 + s->margin) / s->stride + 1)};
}

/* The input lines that go with some output lines, when each is to go with only one. */
static inline span lines_beside(const stencil *s, span out)
{
    return (span){out.first * s->stride, least(s->in.h, out.end * s->stride)};
}

/* Some lines of a plane. Those in a frame begin after its first margin. */
typedef struct plane_lines {
    vector *at;
    span lines;
} plane_lines;

/* Fills a frame from the first `lanes` columns of a view. */
void gather_lines(plane_lines frame, int64_t pitch, int64_t width, view from, int64_t lanes)
    PER_ISA(gather_lines);

/* Planes of channels-last tensors that will be needed next. The kernels fetch a row of each for
 * every row of a strip's window. */
typedef struct next_planes {
    view tensors[3];
} next_planes;

/* y from the framed x. `next` may be NULL. */
void filter_lines(const stencil *, const vector *taps, plane_lines x, plane_lines y,
                  const next_planes *next) PER_ISA(filter_lines);

/* dx from the framed dy. It also adds to `dtaps` the share of the framed x, which has dx's lines.
 */
void unfilter_lines(const stencil *, const vector *taps, vector *dtaps, plane_lines dy,
                    plane_lines x, vector *dx, const next_planes *next) PER_ISA(unfilter_lines);

#endif
