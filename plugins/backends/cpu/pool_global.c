/* The mean of each channel over a whole sample, as gates and heads take it. */
#include "pool.h"

enum { VECTORS = 4, RUN = 256 /* positions, whose sum is added to the rest as one */ };

static bool accepts(rn_backend *backend, const void *arguments)
{
    const rn_pool *op = arguments;
    const int64_t *kernel = op->window.kernel, *pad = op->window.pad;

    (void)backend;
    return op->average && kernel[0] == op->in.t && kernel[1] == op->in.h && kernel[2] == op->in.w &&
           pad[0] + pad[1] + pad[2] == 0;
}

static void average_strip(const float *x, int64_t positions, int64_t channels, int64_t left,
                          float *y)
{
    vector totals[VECTORS] = {0};

    for (int64_t first = 0; first < positions; first += RUN) {
        vector sums[VECTORS] = {0};

        for (int64_t i = first; i < least(first + RUN, positions); i++) {
            UNROLLED
            for (int j = 0; j < VECTORS; j++)
                if (j * LANES < left)
                    sums[j] += load_some(x + i * channels + j * LANES, left - j * LANES);
        }
        UNROLLED
        for (int j = 0; j < VECTORS; j++)
            totals[j] += sums[j];
    }
    for (int j = 0; j < VECTORS && j * LANES < left; j++)
        store_some(y + j * LANES, totals[j] / (float)positions, left - j * LANES);
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_pool *op = arguments;
    const int64_t channels = op->in.c, positions = rn_taps(&op->window);
    const int64_t strips = divide_up(channels, VECTORS * LANES);
    const int workers = workers_for(rn_volume(op->in), backend->threads);

    EACH_WORKER(worker, workers) {
        const span tasks = part_of(op->in.n * strips, worker, workers);

        for (int64_t task = tasks.first; task < tasks.end; task++) {
            const int64_t sample = task / strips, c = task % strips * VECTORS * LANES;

            average_strip(op->x.f32 + sample * positions * channels + c, positions, channels,
                          channels - c, op->y.f32 + sample * channels + c);
        }
    }
}

RN_KERNEL(pool, RN_F32, .preference = 1, .accepts = accepts, .room = rn_pool_room,
          .forward = forward, .backward = pool_backward);
