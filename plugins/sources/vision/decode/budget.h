/* The memory that the threads of a job may hold while they decode.
 *
 * A thread learns what a picture needs bit by bit, so threads that all waited for more could wait
 * for ever. One at a time may therefore overdraw, and the most that is held is the limit and one
 * sample's need. */
#ifndef VISION_BUDGET_H
#define VISION_BUDGET_H

#include "core/base/pool.h"

#include <pthread.h>

/* What each thread may hold without asking. */
enum { ALLOWANCE_BYTES = 2 << 20 };

/* One thread's part. */
typedef struct share {
    size_t bytes;
} share;

typedef struct budget {
    size_t largest_need; /* of one sample, among those looked at */
    size_t limit, spent;
    const share *overdrawn;
    pthread_mutex_t lock;
    pthread_cond_t repaid;
    /* Held for reading around the work on a sample; for writing, to have all memory to oneself. */
    pthread_rwlock_t company;
} budget;

budget *budget_new(pool *);
/* Sets the limit, on the first call. Returns the most that so many threads are expected to hold. */
double budget_plan(budget *, int threads);
/* Makes a share this large, which may take a wait. At 0, it also ends an overdraft. */
void budget_hold(budget *, share *, size_t bytes);

#endif
