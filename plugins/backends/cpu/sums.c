/* Short runs of rows are summed as floats, for speed, and the runs as doubles, for accuracy. */
#include "sums.h"

#include <string.h>

enum { RUN = 256, FLOATS_PER_CHANNEL = 6 /* two doubles and two floats */ };

int64_t sums_scratch(int64_t channels, int threads)
{
    return threads * FLOATS_PER_CHANNEL * round_up(channels, CACHE_LINE);
}

channel_sums sum_channels(rn_extent e, add_terms *add, const void *context, int threads,
                          void *scratch)
{
    const int workers = workers_for(rn_volume(e), threads);
    const int64_t width = round_up(e.c, CACHE_LINE), each = FLOATS_PER_CHANNEL / 2 * width;
    double *totals = scratch;

    EACH_WORKER(worker, workers) {
        const span rows = part_of(rn_positions(e), worker, workers);
        double *mine = totals + worker * each;
        float *run = (void *)(mine + 2 * width);

        memset(mine, 0, (size_t)each * sizeof *mine);
        for (int64_t row = rows.first; row < rows.end; row += RUN) {
            add(context, (span){row, least(row + RUN, rows.end)}, run, run + width);
#pragma omp simd
            for (int64_t i = 0; i < 2 * width; i++) {
                mine[i] += run[i];
                run[i] = 0;
            }
        }
    }
    for (int worker = 1; worker < workers; worker++)
#pragma omp simd
        for (int64_t i = 0; i < 2 * width; i++)
            totals[i] += totals[worker * each + i];
    return (channel_sums){totals, totals + width};
}
