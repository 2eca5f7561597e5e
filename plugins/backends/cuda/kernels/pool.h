/* Pooling. Its gradient is gathered for each input, so that no two threads write one place. */
#ifndef CUDA_KERNELS_POOL_H
#define CUDA_KERNELS_POOL_H

#include "functions.h"

enum { TIME, HEIGHT, WIDTH };

typedef struct point {
    int n, t, h, w;
} point;

static inline point point_at(rn_extent e, int64_t position)
{
    const uint32_t row = (uint32_t)position / (uint32_t)e.w, frame = row / (uint32_t)e.h;
    const uint32_t n = e.t > 1 ? frame / (uint32_t)e.t : frame;
    const point p = {(int)n, (int)(frame - n * e.t), (int)(row - frame * e.h),
                     (int)(position - row * e.w)};

    return p;
}

static inline cell cell_of(rn_extent e, point p, int64_t column)
{
    return cell_at(((p.n * (int)e.t + p.t) * (int)e.h + p.h) * (int)e.w + p.w, column, e.c);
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

/* Batch norm for the channels of an octet. */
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

/* Pools the output at `to`, with batch norm and a ReLU on the way unless `norm` is NULL. */
static inline void pool_into(const rn_pool *op, cell to, const affine *norm, form shape)
{
    const point out = point_at(op->out, to.row);
    const range ts = inputs_of(&op->window, TIME, out.t, op->in.t);
    const range hs = inputs_of(&op->window, HEIGHT, out.h, op->in.h);
    const range ws = inputs_of(&op->window, WIDTH, out.w, op->in.w);
    const bool average = !norm && op->average;
    floats y = all_of(average ? 0 : -INFINITY);
    integers winners;
    point in = out;

    EACH(k)
        winners.at[k] = RN_NO_TAP;
    for (in.t = ts.first; in.t < ts.end; in.t++)
        for (in.h = hs.first; in.h < hs.end; in.h++)
            for (in.w = ws.first; in.w < ws.end; in.w++) {
                const floats read = load(op->x.any, cell_of(op->in, in, to.column), shape);
                const floats x = norm ? activated(RN_RELU, transformed(read, norm)) : read;
                const int tap = tap_between(&op->window, out, in);

                EACH(k) {
                    const bool wins =
                        winners.at[k] == RN_NO_TAP || x.at[k] > y.at[k] || isnan(x.at[k]);

                    y.at[k] = average ? y.at[k] + x.at[k] : wins ? x.at[k] : y.at[k];
                    winners.at[k] = wins ? tap : winners.at[k];
                }
            }
    store(op->y.any, to, shape, average ? scaled(y, 1 / (float)rn_taps(&op->window)) : y);
    if (!average && op->winners)
        store_bytes(op->winners, to, shape, winners);
}

static inline void pool_at(const rn_pool *op, int64_t octet, form shape)
{
    pool_into(op, in_matrix(octet, op->out.c), NULL, shape);
}

/* What the window at `from` sends back to the input at one of its taps. */
static inline floats sent_back(const rn_pool *op, cell from, int tap, form shape)
{
    floats dy = load(op->dy.any, from, shape);

    if (op->average)
        return dy;
    const integers winners = load_bytes(op->winners, from, shape);

    EACH(k)
        dy.at[k] = winners.at[k] == tap ? dy.at[k] : 0;
    return dy;
}

static inline void unpool_at(const rn_pool *op, int64_t octet, form shape)
{
    const cell at = in_matrix(octet, op->in.c);
    const point in = point_at(op->in, at.row);
    const range ts = outputs_over(&op->window, TIME, in.t, op->out.t);
    const range hs = outputs_over(&op->window, HEIGHT, in.h, op->out.h);
    const range ws = outputs_over(&op->window, WIDTH, in.w, op->out.w);
    floats dx = all_of(0);
    point out = in;

    for (out.t = ts.first; out.t < ts.end; out.t++)
        for (out.h = hs.first; out.h < hs.end; out.h++)
            for (out.w = ws.first; out.w < ws.end; out.w++)
                dx = plus(dx, sent_back(op, cell_of(op->out, out, at.column),
                                        tap_between(&op->window, out, in), shape));
    store(op->dx.any, at, shape, op->average ? scaled(dx, 1 / (float)rn_taps(&op->window)) : dx);
}

#endif
