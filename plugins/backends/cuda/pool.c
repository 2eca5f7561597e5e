/* Averages are cuDNN's. Max pooling is ours, because cuDNN does not give the winning taps. */
#include "gpu.h"

static const float one = 1, none = 0;

static bool describe_average(gpu *self, const rn_pool *op)
{
    rn_extent in = op->in, out = op->out;
    const int rank = fold_frames(&in, &out, &op->window), axes = rank - 2, first = 3 - axes;
    int kernel[3], stride[3], pad[3];

    for (int axis = 0; axis < 3; axis++) {
        kernel[axis] = (int)op->window.kernel[axis];
        stride[axis] = (int)op->window.stride[axis];
        pad[axis] = (int)op->window.pad[axis];
    }
    return in.n > 0 && describe_tensor(self, self->in, in, rank) &&
           describe_tensor(self, self->out, out, rank) &&
           CUDNN(self, cudnnSetPoolingNdDescriptor, self->pooling,
                 CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING, CUDNN_PROPAGATE_NAN, axes,
                 kernel + first, pad + first, stride + first);
}

static void pool_forward(rn_backend *backend, const void *arguments)
{
    const rn_pool *op = arguments;
    gpu *self = rn_state(backend);

    if (!op->average)
        LAUNCH(self, max_pool, quads_of(op->out), op);
    else if (describe_average(self, op))
        (void)CUDNN(self, cudnnPoolingForward, self->cudnn, self->pooling, &one, self->in,
                    op->x.f32, &none, self->out, op->y.f32);
}

/* An average's gradient depends on neither x nor y, which are gone; their gradients stand in. */
static void pool_backward(rn_backend *backend, const void *arguments)
{
    const rn_pool *op = arguments;
    gpu *self = rn_state(backend);

    if (!op->average)
        LAUNCH(self, unpool, quads_of(op->in), op);
    else if (describe_average(self, op))
        (void)CUDNN(self, cudnnPoolingBackward, self->cudnn, self->pooling, &one, self->out,
                    op->dy.f32, self->out, op->dy.f32, self->in, op->dx.f32, &none, self->in,
                    op->dx.f32);
}

RN_KERNEL(pool, RN_F32, .room = rn_pool_room, .forward = pool_forward, .backward = pool_backward);
