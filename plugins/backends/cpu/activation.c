#include "plugins/operations/activation.h"
#include "kernels.h"

static bool accepts(rn_backend *backend, const void *op)
{
    (void)backend;
    return ((const rn_activation *)op)->function == RN_RELU;
}

static void gate(const rn_backend *backend, int64_t count, const float *x, const float *gates,
                 float *y)
{
    const int workers = workers_for(count, backend->threads);

    EACH_WORKER(worker, workers) {
        const span mine = aligned_part_of(count, CACHE_LINE, worker, workers);

        for (int64_t i = mine.first; i < mine.end; i += LANES) {
            const int64_t left = mine.end - i;

            store_some(y + i, gated(stream_some(x + i, left), stream_some(gates + i, left)), left);
        }
    }
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    gate(backend, op->count, op->x.f32, op->x.f32, op->y.f32);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    gate(backend, op->count, op->dy.f32, op->y.f32, op->dx.f32);
}

RN_KERNEL(activation, RN_F32, .accepts = accepts, .forward = forward, .backward = backward);
