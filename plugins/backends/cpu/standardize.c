#include "plugins/operations/standardize.h"
#include "kernels.h"

/* Vectors that lie a `period` apart have the same channel in each lane. */
static void standardize_interleaved(const rn_standardize *op, span range)
{
    const int64_t period = op->channels * LANES;

    for (int64_t phase = range.first; phase < range.first + period; phase += LANES) {
        vector mean, std;

        for (int lane = 0; lane < LANES; lane++) {
            mean[lane] = op->mean[(phase + lane) % op->channels];
            std[lane] = op->std[(phase + lane) % op->channels];
        }
        for (int64_t i = phase; i < range.end; i += period)
            store_some(op->y.f32 + i, (load_bytes(op->bytes + i, range.end - i) - mean) / std,
                       range.end - i);
    }
}

static void standardize_planes(const rn_standardize *op, span range)
{
    for (int64_t first = range.first, end; first < range.end; first = end) {
        const int64_t plane = first / op->inner;
        const float mean = op->mean[plane % op->channels], std = op->std[plane % op->channels];

        end = least(range.end, (plane + 1) * op->inner);
        for (int64_t i = first; i < end; i += LANES)
            store_some(op->y.f32 + i, (load_bytes(op->bytes + i, end - i) - mean) / std, end - i);
    }
}

static void standardize(rn_backend *backend, const void *arguments)
{
    const rn_standardize *op = arguments;
    enum { RUN = 16384 };
    const int64_t count = op->outer * op->channels * op->inner;
    const int workers = workers_for(count, backend->threads);

    EACH_WORKER(worker, workers) {
        const span mine = aligned_part_of(count, CACHE_LINE, worker, workers);

        for (int64_t first = mine.first; first < mine.end; first += RUN)
            (op->inner == 1 ? standardize_interleaved
                            : standardize_planes)(op, (span){first, least(first + RUN, mine.end)});
    }
}

RN_KERNEL(standardize, RN_F32, .forward = standardize);
