/* Max pooling. Its gradient is gathered for each input, so that no two threads write one place. */
#ifndef CUDA_KERNELS_POOL_H
#define CUDA_KERNELS_POOL_H

#include "quad.h"

enum { TIME, HEIGHT, WIDTH };

typedef struct point {
    int64_t n;
    int t, h, w;
} point;

static inline point point_at(rn_extent e, int64_t position)
{
    const int64_t row = position / e.w, frame = row / e.h, n = frame / e.t;
    const point p = {n, (int)(frame - n * e.t), (int)(row - frame * e.h),
                     (int)(position - row * e.w)};

    return p;
}

static inline cell cell_of(rn_extent e, point p, int64_t column)
{
    return cell_at(((p.n * e.t + p.t) * e.h + p.h) * e.w + p.w, column, e.c);
}

/* [first, end) along one axis. */
typedef struct range {
    int first, end;
} range;

static inline range clipped(int first, int end, int64_t size)
{
    const range inside = {first > 0 ? first : 0, end < size ? end : (int)size};

    return inside;
}

static inline int window_start(const rn_window *window, int axis, int output)
{
    return output * (int)window->stride[axis] - (int)window->pad[axis];
}

static inline range inputs_of(const rn_window *window, int axis, int output, int64_t inputs)
{
    const int start = window_start(window, axis, output);

    return clipped(start, start + (int)window->kernel[axis], inputs);
}

static inline range outputs_over(const rn_window *window, int axis, int input, int64_t outputs)
{
    const int padded = input + (int)window->pad[axis], stride = (int)window->stride[axis];

    return clipped((padded - (int)window->kernel[axis] + stride) / stride, padded / stride + 1,
                   outputs);
}

/* The tap by which the window at `out` reads the input at `in`. */
static inline int tap_between(const rn_window *window, point out, point in)
{
    const int t = in.t - window_start(window, TIME, out.t);
    const int h = in.h - window_start(window, HEIGHT, out.h);
    const int w = in.w - window_start(window, WIDTH, out.w);

    return (t * (int)window->kernel[HEIGHT] + h) * (int)window->kernel[WIDTH] + w;
}

/* Batch norm for the four channels of a quad. */
typedef struct affine {
    floats mean, scale, bias;
} affine;

/* The explicit fmaf gives the same bits in every kernel, so the passes agree on the ReLU's gate. */
static inline floats transformed(floats x, const affine *by)
{
    EACH(k)
        x.at[k] = fmaf(x.at[k] - by->mean.at[k], by->scale.at[k], by->bias.at[k]);
    return x;
}

static inline floats rectified(floats x)
{
    return gated(x, x);
}

/* Pools the output at `to`, with batch norm and a ReLU on the way unless `norm` is NULL. */
static inline void pool_into(const rn_pool *op, cell to, const affine *norm)
{
    const point out = point_at(op->out, to.row);
    const range ts = inputs_of(&op->window, TIME, out.t, op->in.t);
    const range hs = inputs_of(&op->window, HEIGHT, out.h, op->in.h);
    const range ws = inputs_of(&op->window, WIDTH, out.w, op->in.w);
    floats best = all_of(-INFINITY);
    bytes winners = {{RN_NO_TAP, RN_NO_TAP, RN_NO_TAP, RN_NO_TAP}};
    point in = out;

    for (in.t = ts.first; in.t < ts.end; in.t++)
        for (in.h = hs.first; in.h < hs.end; in.h++)
            for (in.w = ws.first; in.w < ws.end; in.w++) {
                const floats read = load(op->x.f32, cell_of(op->in, in, to.column));
                const floats x = norm ? rectified(transformed(read, norm)) : read;

                EACH(k)
                    if (winners.at[k] == RN_NO_TAP || x.at[k] > best.at[k] || isnan(x.at[k])) {
                        best.at[k] = x.at[k];
                        winners.at[k] = (uint8_t)tap_between(&op->window, out, in);
                    }
            }
    store(op->y.f32, to, best);
    if (op->winners)
        store_bytes(op->winners + to.offset, to.count, winners);
}

/* The gradient of the input at `of`. */
static inline floats unpooled(const rn_pool *op, cell of)
{
    const point in = point_at(op->in, of.row);
    const range ts = outputs_over(&op->window, TIME, in.t, op->out.t);
    const range hs = outputs_over(&op->window, HEIGHT, in.h, op->out.h);
    const range ws = outputs_over(&op->window, WIDTH, in.w, op->out.w);
    floats sums = all_of(0);
    point out = in;

    for (out.t = ts.first; out.t < ts.end; out.t++)
        for (out.h = hs.first; out.h < hs.end; out.h++)
            for (out.w = ws.first; out.w < ws.end; out.w++) {
                const cell from = cell_of(op->out, out, of.column);
                const bytes winners = load_bytes(op->winners + from.offset, from.count);
                const floats dy = load(op->dy.f32, from);

                EACH(k)
                    if (winners.at[k] == tap_between(&op->window, out, in))
                        sums.at[k] += dy.at[k];
            }
    return sums;
}

static inline void max_pool_at(const rn_pool *op, int64_t quad)
{
    pool_into(op, in_matrix(quad, op->out.c), NULL);
}

static inline void unpool_at(const rn_pool *op, int64_t quad)
{
    const cell at = in_matrix(quad, op->in.c);

    store(op->dx.f32, at, unpooled(op, at));
}

#endif
