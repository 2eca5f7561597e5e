#include "functions.h"
#include "kernels.h"

/* y = function(x) or, given dy, y = dy times the slope at x. */
INLINE void map_values(int32_t function, span values, const float *x, const float *dy, float *y)
{
    for (int64_t i = values.first; i < values.end; i += LANES) {
        const int64_t left = values.end - i;
        const vector at = stream_some(x + i, left);

        store_some(y + i,
                   dy ? through_slope(function, at, stream_some(dy + i, left))
                      : activate(function, at),
                   left);
    }
}

static void map_all(const rn_backend *backend, const rn_activation *op, const float *x,
                    const float *dy, float *y)
{
    const int workers = workers_for(op->count, backend->threads);

    EACH_WORKER(worker, workers) {
        const span mine = aligned_part_of(op->count, CACHE_LINE, worker, workers);

        WITH_FUNCTION(op->function, map_values, mine, x, dy, y);
    }
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    map_all(backend, op, op->x.f32, NULL, op->y.f32);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    map_all(backend, op, op->function == RN_RELU ? op->y.f32 : op->x.f32, op->dy.f32, op->dx.f32);
}

RN_KERNEL(activation, RN_F32, .forward = forward, .backward = backward);
