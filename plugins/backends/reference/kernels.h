/* What the reference kernels share. */
#ifndef REFERENCE_KERNELS_H
#define REFERENCE_KERNELS_H

#include "reference.h"

enum { IN_PADDING = -1 };

/* The input position that `tap` of the window at an output `position` reads, or IN_PADDING. */
static inline int64_t source_of(rn_extent in, rn_extent out, const rn_window *window,
                                int64_t position, int64_t tap)
{
    const int64_t *kernel = window->kernel, *stride = window->stride, *pad = window->pad;
    const int64_t row = position / out.w, frame = row / out.h, n = frame / out.t;
    const int64_t t = frame % out.t * stride[0] - pad[0] + tap / kernel[2] / kernel[1];
    const int64_t h = row % out.h * stride[1] - pad[1] + tap / kernel[2] % kernel[1];
    const int64_t w = position % out.w * stride[2] - pad[2] + tap % kernel[2];

    if (t < 0 || t >= in.t || h < 0 || h >= in.h || w < 0 || w >= in.w)
        return IN_PADDING;
    return ((n * in.t + t) * in.h + h) * in.w + w;
}

size_t reference_conv_scratch(rn_backend *, const rn_conv *, bool backward);
void reference_conv_forward(rn_backend *, const rn_conv *);
void reference_conv_backward(rn_backend *, const rn_conv *);
size_t reference_norm_saved(rn_backend *, const rn_norm *);
size_t reference_norm_scratch(rn_backend *, const rn_norm *);
void reference_norm_forward(rn_backend *, const rn_norm *);
void reference_norm_backward(rn_backend *, const rn_norm *);
void reference_pool_forward(rn_backend *, const rn_pool *);
void reference_pool_backward(rn_backend *, const rn_pool *);
void reference_linear_forward(rn_backend *, const rn_linear *);
void reference_linear_backward(rn_backend *, const rn_linear *);
void reference_shift(rn_backend *, const rn_shift *);
void reference_gate(rn_backend *, const rn_gate *);
void reference_axpby(rn_backend *, const rn_axpby *);
void reference_dropout(rn_backend *, const rn_dropout *);
void reference_transpose(rn_backend *, const rn_transpose *);
void reference_standardize(rn_backend *, const rn_standardize *);
void reference_cross_entropy(rn_backend *, const rn_cross_entropy *);
void reference_update(rn_backend *, const rn_update *);

#endif
