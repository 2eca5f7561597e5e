#include "plugins/operations/dropout.h"
#include "kernels.h"

#include <runner/random.h>

/* One value for each lane. */
static void drop_values(const rn_dropout *op, span mine)
{
    const rn_dropout own = *op;
    const float scale = 1 / (1 - own.rate);

    for (int64_t i = mine.first; i < mine.end; i += LANES) {
        const int64_t left = mine.end - i;
        integers draws;

        for (int lane = 0; lane < LANES; lane++)
            draws[lane] = (int32_t)(rn_scramble(own.key + (uint64_t)(i + lane)) >> 40);
        const integers dropped = __builtin_convertvector(draws, vector) * 0x1p-24f < own.rate;

        store_some(own.y.f32 + i, choose(dropped, splat(0), scale * load_some(own.x.f32 + i, left)),
                   left);
    }
}

static void drop_runs(const rn_dropout *op, span mine)
{
    for (int64_t first = mine.first, end; first < mine.end; first = end) {
        const int64_t run = first / op->run;
        const bool is_dropped = rn_is_dropped(op->key, run, op->rate);
        const float scale = 1 / (1 - op->rate);

        end = least(mine.end, (run + 1) * op->run);
        for (int64_t i = first; i < end; i += LANES)
            store_some(op->y.f32 + i,
                       is_dropped ? splat(0) : scale * stream_some(op->x.f32 + i, end - i),
                       end - i);
    }
}

static void dropout(rn_backend *backend, const void *arguments)
{
    const rn_dropout *op = arguments;
    const int workers = workers_for(op->count, backend->threads);

    EACH_WORKER(worker, workers)
        (op->run == 1 ? drop_values
                      : drop_runs)(op, aligned_part_of(op->count, CACHE_LINE, worker, workers));
}

RN_KERNEL(dropout, RN_F32, .forward = dropout);
