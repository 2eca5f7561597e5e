/* Batch norm.
 *
 * cuDNN applies running statistics when nothing is fused. The rest is ours: cuDNN has no splits,
 * sums across ranks or pooling, and cannot replay a training pass from what that pass saved. */
#include "gpu.h"

#include <limits.h>

enum { MOST_CUDNN_SAMPLES = 65535 };

typedef struct layout {
    normalizing norm;
    carving saved, scratch;
} layout;

static int64_t groups_in(const rn_batch_norm *op)
{
    return rn_splits(op) * op->in.c;
}

static layout lay_out(const rn_batch_norm *op, void *saved, void *scratch)
{
    const int64_t groups = groups_in(op), splits = rn_splits(op);
    layout all = {{.op = *op, .pooled = op->has_pool}, {saved, 0}, {scratch, 0}};
    normalizing *norm = &all.norm;

    norm->strips = strips_for(rn_positions(op->in) / splits, splits * quads_in(op->in.c));
    norm->mean = carve(&all.saved, groups, sizeof(float));
    norm->variance = carve(&all.saved, groups, sizeof(float));
    norm->inverse_std = carve(&all.saved, groups, sizeof(float));
    norm->scale = carve(&all.saved, groups, sizeof(float));
    if (op->has_pool)
        norm->pool = (rn_pool){.in = op->in,
                               .out = op->out,
                               .window = op->pool,
                               .x.f32 = op->x.f32,
                               .y.f32 = op->y.f32,
                               .winners = carve(&all.saved, rn_volume(op->out), 1),
                               .dy.f32 = op->dy.f32};
    norm->by_strip = carve(&all.scratch, norm->strips * groups, sizeof(pair));
    norm->own = carve(&all.scratch, groups, sizeof(pair));
    norm->shared = carve(&all.scratch, groups, sizeof(totals));
    norm->offset = carve(&all.scratch, groups, sizeof(float));
    norm->tilt = carve(&all.scratch, groups, sizeof(float));
    return all;
}

static bool accepts(rn_backend *backend, const void *op)
{
    (void)backend;
    return ((const rn_batch_norm *)op)->activation <= RN_RELU;
}

static rn_room room(rn_backend *backend, const void *op)
{
    const size_t scratch = carved_bytes(lay_out(op, NULL, NULL).scratch);

    (void)backend;
    return (rn_room){carved_bytes(lay_out(op, NULL, NULL).saved), scratch, scratch};
}

static int64_t strip_quads(const normalizing *norm)
{
    return norm->strips * rn_splits(&norm->op) * quads_in(norm->op.in.c);
}

static void join_and_share(gpu *self, const normalizing *norm)
{
    const int64_t groups = groups_in(&norm->op);

    LAUNCH(self, join_strips, groups, norm);
    rn_combine(norm->op.across, (double *)norm->shared, 3 * groups, RN_SUM);
}

static bool suits_cudnn(const rn_batch_norm *op)
{
    return !op->training && !op->activation && !op->residual.f32 && op->in.n > 0 &&
           op->in.n <= MOST_CUDNN_SAMPLES && rn_volume(op->in) <= INT_MAX;
}

static void normalize_by_cudnn(gpu *self, const normalizing *norm)
{
    const rn_batch_norm *op = &norm->op;
    const rn_extent pictures = {op->in.n, 1, op->in.t * op->in.h, op->in.w, op->in.c};
    const float one = 1, none = 0;

    if (describe_tensor(self, self->in, pictures, 4) &&
        CUDNN(self, cudnnDeriveBNTensorDescriptor, self->out, self->in, CUDNN_BATCHNORM_SPATIAL))
        (void)CUDNN(self, cudnnBatchNormalizationForwardInference, self->cudnn,
                    CUDNN_BATCHNORM_SPATIAL, &one, &none, self->in, op->x.f32, self->in, op->y.f32,
                    self->out, op->weight, op->bias, norm->mean, norm->variance, op->eps);
}

static void norm_forward(rn_backend *backend, const void *arguments)
{
    const rn_batch_norm *op = arguments;
    gpu *self = rn_state(backend);
    const normalizing norm = lay_out(op, op->saved, op->scratch).norm;

    if (op->training && !op->replay) {
        LAUNCH(self, sum_inputs, strip_quads(&norm), &norm);
        join_and_share(self, &norm);
    }
    if (!op->replay)
        LAUNCH(self, settle_statistics, op->in.c, &norm);
    if (op->has_pool)
        LAUNCH(self, normalize_and_pool, quads_of(op->out), &norm);
    else if (suits_cudnn(op))
        normalize_by_cudnn(self, &norm);
    else
        LAUNCH(self, normalize, quads_of(op->in), &norm);
}

static void norm_backward(rn_backend *backend, const void *arguments)
{
    const rn_batch_norm *op = arguments;
    gpu *self = rn_state(backend);
    const normalizing norm = lay_out(op, op->saved, op->scratch).norm;

    if (op->training || op->dweight || op->dbias) {
        LAUNCH(self, sum_gradients, strip_quads(&norm), &norm);
        join_and_share(self, &norm);
        LAUNCH(self, settle_gradients, op->in.c, &norm);
    }
    if (op->dx.f32 || op->dresidual.f32)
        LAUNCH(self, input_gradient, quads_of(op->in), &norm);
}

RN_KERNEL(batch_norm, RN_F32, .accepts = accepts, .room = room, .forward = norm_forward,
          .backward = norm_backward);
