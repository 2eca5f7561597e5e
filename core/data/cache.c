#include "core/data/cache.h"

#include <stdlib.h>

cache *cache_new(pool *pool, int64_t count, atomic_llong *budget)
{
    cache *self = NEW(pool, 1, cache);

    if (!self || !(self->held = NEW(pool, count, _Atomic(rn_pixels *))))
        return NULL;
    self->count = count;
    self->budget = budget;
    return self;
}

void cache_empty(cache *self)
{
    for (int64_t i = 0; self && i < self->count; i++)
        free(atomic_exchange(&self->held[i], NULL));
}

bool cache_find(const cache *self, int64_t sample, rn_pixels *pixels)
{
    const rn_pixels *held = self->held[sample];

    if (held)
        *pixels = *held;
    return held;
}

void cache_offer(cache *self, int64_t sample, const rn_pixels *pixels)
{
    const int64_t bytes = pixels->frames * pixels->height * pixels->width * pixels->channels;
    const int64_t cost = bytes + (int64_t)sizeof *pixels;
    rn_pixels *none = NULL;
    rn_pixels *copy = atomic_fetch_sub(self->budget, cost) >= cost ? malloc((size_t)cost) : NULL;

    if (copy) {
        *copy = *pixels;
        copy->data = memcpy(copy + 1, pixels->data, (size_t)bytes);
        if (atomic_compare_exchange_strong(&self->held[sample], &none, copy))
            return;
    }
    free(copy);
    atomic_fetch_add(self->budget, cost);
}
