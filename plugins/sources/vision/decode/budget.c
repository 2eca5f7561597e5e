#include "budget.h"

#include "core/base/machine.h"

/* Room for samples that are larger than any that was looked at, and for the frames of videos. */
enum { LEAST_FOR_A_THREAD = 32 << 20 };

budget *budget_new(pool *pool)
{
    budget *self = NEW(pool, 1, budget);

    if (self)
        *self = (budget){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .repaid = PTHREAD_COND_INITIALIZER,
                         .company = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    return self;
}

double budget_plan(budget *self, int threads)
{
    const size_t need = self->largest_need;

    /* More pictures at once than there are processors would be no faster. */
    if (!self->limit)
        self->limit = 1 + MIN(free_host_memory() / 4, (size_t)MIN(threads, usable_processors()) *
                                                          MAX(need, LEAST_FOR_A_THREAD));
    return (double)MIN((size_t)threads * need,
                       self->limit + need + (size_t)threads * ALLOWANCE_BYTES);
}

void budget_hold(budget *self, share *share, size_t bytes)
{
    if (bytes == share->bytes)
        return;
    pthread_mutex_lock(&self->lock);
    while (bytes > share->bytes && self->overdrawn != share &&
           self->spent + bytes - share->bytes > self->limit)
        if (self->overdrawn)
            pthread_cond_wait(&self->repaid, &self->lock);
        else {
            self->overdrawn = share;
            self->spent -= share->bytes;
        }
    if (self->overdrawn != share)
        self->spent = self->spent + bytes - share->bytes;
    else if (!bytes)
        self->overdrawn = NULL;
    share->bytes = bytes;
    pthread_cond_broadcast(&self->repaid);
    pthread_mutex_unlock(&self->lock);
}
