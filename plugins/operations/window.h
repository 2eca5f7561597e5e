/* The sliding window of convolution and pooling. */
#ifndef RUNNER_OPERATIONS_WINDOW_H
#define RUNNER_OPERATIONS_WINDOW_H

#include <runner/private/extent.h>

#include <stdbool.h>

/* Each array is time, height, width. A tap is one place in the window. */
typedef struct rn_window {
    int64_t kernel[3], stride[3], pad[3];
} rn_window;

static inline int64_t rn_taps(const rn_window *window)
{
    return window->kernel[0] * window->kernel[1] * window->kernel[2];
}

/* It takes each frame by itself. */
static inline bool rn_is_flat(const rn_window *window)
{
    return window->kernel[0] == 1 && window->stride[0] == 1 && window->pad[0] == 0;
}

/* Each position reads itself alone, as in a 1x1 convolution with no stride. */
static inline bool rn_is_pointwise(const rn_window *window)
{
    const int64_t *stride = window->stride, *pad = window->pad;

    return rn_taps(window) * stride[0] * stride[1] * stride[2] == 1 &&
           pad[0] + pad[1] + pad[2] == 0;
}

enum { RN_IN_PADDING = -1 };

/* The input position that `tap` of the window at an output `position` reads, or RN_IN_PADDING. */
static inline int64_t rn_source_of(rn_extent in, rn_extent out, const rn_window *window,
                                   int64_t position, int64_t tap)
{
    const int64_t *kernel = window->kernel, *stride = window->stride, *pad = window->pad;
    const int64_t row = position / out.w, frame = row / out.h, n = frame / out.t;
    const int64_t t = frame % out.t * stride[0] - pad[0] + tap / kernel[2] / kernel[1];
    const int64_t h = row % out.h * stride[1] - pad[1] + tap / kernel[2] % kernel[1];
    const int64_t w = position % out.w * stride[2] - pad[2] + tap % kernel[2];

    if (t < 0 || t >= in.t || h < 0 || h >= in.h || w < 0 || w >= in.w)
        return RN_IN_PADDING;
    return ((n * in.t + t) * in.h + h) * in.w + w;
}

#endif
