/* Dividing work between threads. The division of a sum depends on nothing but sizes and the number
 * of threads, which is what makes results repeat bit for bit. */
#ifndef CPU_WORK_H
#define CPU_WORK_H

#include <stdint.h>

#define PRAGMA(text) _Pragma(#text)

/* Runs the statement that follows once for each worker, in parallel. */
#define EACH_WORKER(worker, workers) \
    PRAGMA(omp parallel for num_threads(workers) schedule(static)) \
    for (int worker = 0; worker < (workers); worker++) /* NOLINT(bugprone-macro-parentheses) */

enum { CACHE_LINE = 16 /* floats */ };

typedef struct span {
    int64_t first, end;
} span;

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t count, int64_t unit)
{
    return (count + unit - 1) / unit;
}

static inline int64_t round_up(int64_t count, int64_t unit)
{
    return divide_up(count, unit) * unit;
}

static inline int64_t length(span s)
{
    return s.end - s.first;
}

/* One of `parts` nearly equal parts of [0, count). */
static inline span part_of(int64_t count, int64_t part, int64_t parts)
{
    return (span){count * part / parts, count * (part + 1) / parts};
}

/* The same, cut at multiples of `unit`. */
static inline span aligned_part_of(int64_t count, int64_t unit, int64_t part, int64_t parts)
{
    const span units = part_of(divide_up(count, unit), part, parts);

    return (span){least(units.first * unit, count), least(units.end * unit, count)};
}

/* Into how many parts, from `fewest` to `limit`, to cut each job so that no worker idles long. */
static inline int64_t parts_for(int64_t jobs, int64_t fewest, int64_t limit, int workers)
{
    int64_t parts = fewest;

    while (parts < limit && 8 * jobs * parts < 7 * round_up(jobs * parts, workers))
        parts++;
    return parts;
}

/* Waking threads takes longer than a pass over a few thousand values. */
static inline int workers_for(int64_t values, int threads)
{
    return (int)least(threads, 1 + values / 8192);
}

#endif
