/* Decoded pictures and short clips, kept until a budget is spent. Nothing is evicted: when each
 * sample is wanted once an epoch, none is a better bet than those already held. */
#ifndef VISION_CACHE_H
#define VISION_CACHE_H

#include "clip.h"

#include <stdatomic.h>

typedef struct cache {
    _Atomic(struct held *) *held; /* by sample */
    int64_t count;
    atomic_llong *budget; /* bytes left; may be shared with other caches */
} cache;

cache *cache_new(pool *, int64_t count, atomic_llong *budget);
void cache_empty(cache *);

/* Both are safe on any thread. A clip that is taken is decoded whole, and then stands for that. */
bool cache_find(const cache *, int64_t sample, clip *);
void cache_offer(cache *, int64_t sample, clip *);

#endif
