/* Work that threads take for themselves, since processors are seldom equally free. The spans that
 * are claimed are always the same, and only who claims them varies, so results still repeat. */
#ifndef CPU_QUEUE_H
#define CPU_QUEUE_H

#include "work.h"

#include <stdatomic.h>

enum {
    MOST_SHARES = 64,
    SHARES_HELPED = 3,
    FINEST_CLAIM = 16, /* parts of a share; each claim may pack the weights again */
};

typedef struct work_queue {
    int64_t units;
    int workers, shares;
    struct {
        _Alignas(CACHE_LINE * sizeof(float)) atomic_llong next;
    } of_share[MOST_SHARES];
} work_queue;

static inline void open_queue(work_queue *self, int64_t units, int workers)
{
    self->units = units;
    self->workers = workers;
    self->shares = (int)least(workers, MOST_SHARES);
    for (int share = 0; share < self->shares; share++)
        atomic_init(&self->of_share[share].next, part_of(units, share, self->shares).first);
}

/* A worker's part of what is left, halved so that the last claims are short. */
static inline span claim_from(work_queue *self, int share)
{
    const span all = part_of(self->units, share, self->shares);
    const int64_t parts = 2 * divide_up(self->workers, self->shares);
    atomic_llong *next = &self->of_share[share].next;
    long long first = atomic_load_explicit(next, memory_order_relaxed), end;

    do
        end =
            least(all.end,
                  first + divide_up(most(all.end - first, length(all) * 2 / FINEST_CLAIM), parts));
    while (first < end && !atomic_compare_exchange_weak_explicit(
                              next, &first, end, memory_order_relaxed, memory_order_relaxed));
    return (span){first, end};
}

/* From the worker's own share, whose data its cache may still hold, and then from the next few.
 * It is empty once those are all taken. */
static inline span claim(work_queue *self, int worker)
{
    span units = {0, self->units};

    if (self->workers == 1) {
        units.first = atomic_exchange(&self->of_share[0].next, self->units);
        return units;
    }
    for (int turn = 0; turn <= least(SHARES_HELPED, self->shares - 1); turn++)
        if (length(units = claim_from(self, (worker + turn) % self->shares)) > 0)
            break;
    return units;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define EACH_CLAIM(units, queue, worker) for (span units; length(units = claim(queue, worker)) > 0;)

#endif
