#include "plugins/operations/axpby.h"
#include "kernels.h"

static void axpby(rn_backend *backend, const void *arguments)
{
    const rn_axpby *op = arguments;
    const int workers = workers_for(op->count, backend->threads);

    EACH_WORKER(worker, workers) {
        const rn_axpby own = *op;
        const span mine = aligned_part_of(own.count, CACHE_LINE, worker, workers);

        for (int64_t i = mine.first; i < mine.end; i += LANES) {
            const int64_t left = mine.end - i;
            const vector kept = own.a == 0 ? splat(0) : own.a * stream_some(own.y.f32 + i, left);

            store_some(own.y.f32 + i, kept + own.b * stream_some(own.x.f32 + i, left), left);
        }
    }
}

RN_KERNEL(axpby, RN_F32, .forward = axpby);
