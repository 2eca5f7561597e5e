#include "functions.h"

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

void map_function(const rn_backend *backend, int32_t function, int64_t count, const float *x,
                  const float *dy, float *y)
{
    const int workers = workers_for(count, backend->threads);

    EACH_WORKER(worker, workers) {
        const span mine = aligned_part_of(count, CACHE_LINE, worker, workers);

        WITH_FUNCTION(function, map_values, mine, x, dy, y);
    }
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    map_function(backend, op->function, op->count, op->x.f32, NULL, op->y.f32);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    map_function(backend, op->function, op->count, op->function == RN_RELU ? op->y.f32 : op->x.f32,
                 op->dy.f32, op->dx.f32);
}

RN_KERNEL(activation, RN_F32, .forward = forward, .backward = backward);
