/* Short runs of rows are summed as floats, for speed, and the runs as doubles, for accuracy.
 *
 * A task is a part of one split. Each has a block of doubles in the scratch memory, and after
 * those each worker has floats for its current run. */
#include "sums.h"

#include <string.h>

enum { RUN = 256 };

static int64_t width_of(summation s)
{
    return round_up(s.extent.c, CACHE_LINE);
}

/* In doubles: the two sums, and a cache line for the count. */
static int64_t block_size(summation s)
{
    return 2 * width_of(s) + CACHE_LINE / 2;
}

channel_sums sums_of(summation s, int64_t split)
{
    double *block = (double *)s.scratch + split * block_size(s);

    return (channel_sums){block, block + width_of(s), block + 2 * width_of(s)};
}

int64_t sums_size(summation s)
{
    return s.splits * block_size(s);
}

int64_t sums_scratch(summation s, int threads)
{
    return (sums_size(s) + width_of(s)) * 2 * threads;
}

static void run_task(summation s, add_terms *add, const void *context, int64_t task, int64_t parts,
                     float *run)
{
    const int64_t split = task % s.splits, width = width_of(s);
    const split_rows rows = rows_of_split(s.extent, split, s.splits);
    const span mine = part_of(rows.count, task / s.splits, parts);
    const channel_sums sums = sums_of(s, task);

    memset(sums.first, 0, (size_t)block_size(s) * sizeof(double));
    for (int64_t row = mine.first; row < mine.end;) {
        memset(run, 0, 2 * (size_t)width * sizeof *run);
        for (const int64_t end = least(row + RUN, mine.end); row < end;) {
            const int64_t first = row_in_batch(rows, row);
            const int64_t count = least(end - row, rows.stretch - row % rows.stretch);

            add(context, split, (span){first, first + count}, run, run + width);
            row += count;
        }
#pragma omp simd
        for (int64_t i = 0; i < 2 * width; i++)
            sums.first[i] += run[i];
    }
}

void sum_channels(summation s, add_terms *add, const void *context, int threads)
{
    const int workers = workers_for(rn_volume(s.extent), threads);
    const int64_t parts = parts_for(s.splits, 1, workers, workers), size = sums_size(s);
    double *totals = s.scratch;

    EACH_WORKER(worker, workers) {
        const span tasks = part_of(s.splits * parts, worker, workers);
        float *run = (float *)(totals + parts * size) + width_of(s) * 2 * worker;

        for (int64_t task = tasks.first; task < tasks.end; task++)
            run_task(s, add, context, task, parts, run);
    }
    for (int64_t part = 1; part < parts; part++)
#pragma omp simd
        for (int64_t i = 0; i < size; i++)
            totals[i] += totals[part * size + i];
}
