/* What this process has to work with. */
#ifndef RUNNER_MACHINE_H
#define RUNNER_MACHINE_H

#include "core/base/pool.h"

#include <time.h>

/* That of a container or a batch job; infinite if there is none. */
double processor_quota(void);

/* Bytes, under `ulimit -v` and `-d`; infinite without them. */
double free_address_space(void);

/* Both respect the quota of a container or a batch job. */
int usable_processors(void);
size_t free_host_memory(void);

/* The folder that holds the bundled plugins/ and configs/. */
rn_status find_home(pool *, const char **home);

static inline double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A steady count in an unknown unit, cheap enough to read around every hook call. */
static inline uint64_t ticks_now(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return (uint64_t)(seconds_now() * 1e9);
#endif
}

#endif
