#include "cache.h"

#include <stdlib.h>

/* Past this, decoding all of a clip costs far more than decoding the few frames that are wanted. */
enum { MAX_FRAMES = 512 };

typedef struct held {
    rn_pixels pixels;
    bool timed;
    double times[]; /* then the pixels */
} held;

cache *cache_new(pool *pool, int64_t count, atomic_llong *budget)
{
    cache *self = NEW(pool, 1, cache);

    if (!self || !(self->held = NEW(pool, count, _Atomic(held *))))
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

bool cache_find(const cache *self, int64_t sample, clip *clip)
{
    const held *found = self->held[sample];

    if (found)
        *clip = clip_of(found->pixels, found->timed ? found->times : NULL);
    return found;
}

/* `frame` is the clip's first. */
static bool fill(held *copy, clip *clip, rn_pixels frame)
{
    const size_t bytes = (size_t)frame_bytes(&frame);

    *copy = (held){frame, clip->times != NULL};
    copy->pixels.frames = clip->frames;
    copy->pixels.data = (uint8_t *)(copy->times + clip->frames + 1);
    if (clip->times)
        memcpy(copy->times, clip->times, (size_t)(clip->frames + 1) * sizeof(double));
    for (int64_t i = 0; i < clip->frames; i++) {
        if (i > 0 && clip_frame(clip, i, &frame) != RN_OK)
            return false;
        memcpy(copy->pixels.data + (size_t)i * bytes, frame.data, bytes);
    }
    return true;
}

/* A bad frame is no error here: whether a sample can be read must not depend on the cache. */
void cache_offer(cache *self, int64_t sample, clip *clip)
{
    held *none = NULL;
    rn_pixels first;

    if (clip->frames > MAX_FRAMES || *self->budget <= 0 || clip_frame(clip, 0, &first) != RN_OK)
        return;
    const int64_t cost = (int64_t)sizeof(held) + (clip->frames + 1) * (int64_t)sizeof(double) +
                         clip->frames * frame_bytes(&first);
    held *copy = atomic_fetch_sub(self->budget, cost) >= cost ? malloc((size_t)cost) : NULL;

    if (copy && fill(copy, clip, first) &&
        atomic_compare_exchange_strong(&self->held[sample], &none, copy)) {
        clip_close(clip);
        cache_find(self, sample, clip);
        return;
    }
    free(copy);
    atomic_fetch_add(self->budget, cost);
}
