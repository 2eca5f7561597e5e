/* Where a job's time goes, in the units of ticks_now. */
#ifndef RUNNER_CLOCKS_H
#define RUNNER_CLOCKS_H

#include "core/base/machine.h"

/* The network and each hook count their own. */
typedef struct clocks {
    uint64_t data, saving;
    uint64_t started_ticks; /* these two give the length of a tick */
    double started_seconds;
} clocks;

static inline clocks start_clocks(void)
{
    return (clocks){.started_ticks = ticks_now(), .started_seconds = seconds_now()};
}

static inline double seconds_in(const clocks *self, uint64_t ticks)
{
    return (double)ticks * (seconds_now() - self->started_seconds) /
           (double)(ticks_now() - self->started_ticks);
}

#endif
