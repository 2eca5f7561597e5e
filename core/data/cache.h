/* Decoded pictures, kept until a budget is spent. Nothing is evicted: when each sample is wanted
 * once an epoch, no picture is a better bet than those already held. */
#ifndef RUNNER_CACHE_H
#define RUNNER_CACHE_H

#include "core/base/pool.h"

#include <runner/pixels.h>

#include <stdatomic.h>

typedef struct cache {
    _Atomic(rn_pixels *) *held; /* by sample */
    int64_t count;
    atomic_llong *budget; /* bytes left; may be shared with other caches */
} cache;

cache *cache_new(pool *, int64_t count, atomic_llong *budget);
void cache_empty(cache *);

/* Both are safe on any thread. */
bool cache_find(const cache *, int64_t sample, rn_pixels *);
void cache_offer(cache *, int64_t sample, const rn_pixels *);

#endif
