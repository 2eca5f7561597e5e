#ifndef RUNNER_PRIVATE_ACROSS_H
#define RUNNER_PRIVATE_ACROSS_H

#include <stdint.h>

enum { RN_SUM, RN_MAX };

/* Lets an operation take its totals over several ranks. `combine` replaces `values`, in back-end
 * memory, by their sum or maximum over those ranks. It is NULL if the operation is on its own.
 * The other ranks wait, so an operation makes the same calls whatever its data and its rows. */
typedef struct rn_across {
    void (*combine)(void *context, double *values, int64_t count, int32_t how);
    void *context;
} rn_across;

static inline void rn_combine(rn_across across, double *values, int64_t count, int32_t how)
{
    if (across.combine)
        across.combine(across.context, values, count, how);
}

#endif
