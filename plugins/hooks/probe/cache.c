#include "cache.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* A record is this, and then the values. Nothing is synced, so any may be damaged. */
typedef struct heading {
    XXH128_hash_t key;
    uint64_t checksum;
} heading;

typedef struct place {
    XXH128_hash_t key; /* first, for XXH128_cmp */
    off_t offset;
} place;

static size_t value_bytes(const cache *self)
{
    return (size_t)self->width * sizeof(float);
}

static off_t record_bytes(const cache *self)
{
    return (off_t)(sizeof(heading) + value_bytes(self));
}

static uint64_t checksum_of(const cache *self, XXH128_hash_t key, const void *values)
{
    return XXH3_64bits_withSeed(values, value_bytes(self), key.low64);
}

/* Without memory for it, the record is only computed again. */
static void remember(cache *self, XXH128_hash_t key, off_t offset)
{
    place *fresh = malloc(sizeof *fresh), **found = NULL;

    if (fresh) {
        fresh->key = key;
        found = tsearch(fresh, &self->index, XXH128_cmp);
    }
    if (found)
        (*found)->offset = offset;
    if (!found || *found != fresh)
        free(fresh);
}

rn_status cache_open(rn_hook *hook, cache *self, int64_t layer, XXH128_hash_t witness)
{
    heading seen;

    *self = (cache){.file = -1, .width = rn_elements(&rn_layer_at(hook, layer)->output)};
    if (!(self->record = malloc((size_t)record_bytes(self))))
        return rn_fail(hook, "out of memory");
    RN_TRY(open_cache_file(hook, layer, witness, &self->file, &self->room));
    for (off_t at = 0; self->file >= 0 && pread(self->file, &seen, sizeof seen, at) == sizeof seen;
         at += record_bytes(self))
        remember(self, seen.key, at);
    return RN_OK;
}

void cache_close(cache *self)
{
    if (self->record && self->file >= 0)
        close(self->file);
    tdestroy(self->index, free);
    free(self->record);
    *self = (cache){0};
}

bool cache_find(cache *self, XXH128_hash_t key, float *values)
{
    place *const *found = tfind(&key, &self->index, XXH128_cmp);
    heading seen;

    if (!found || pread(self->file, self->record, (size_t)record_bytes(self), (*found)->offset) !=
                      record_bytes(self))
        return false;
    memcpy(&seen, self->record, sizeof seen);
    memcpy(values, self->record + sizeof seen, value_bytes(self));
    return seen.checksum == checksum_of(self, key, values);
}

void cache_add(rn_hook *hook, cache *self, XXH128_hash_t key, const float *values)
{
    const off_t bytes = record_bytes(self);

    if (!self->record || self->file < 0 || self->room < 0)
        return;
    memcpy(self->record, &(heading){key, checksum_of(self, key, values)}, sizeof(heading));
    memcpy(self->record + sizeof(heading), values, value_bytes(self));
    flock(self->file, LOCK_EX);
    /* This writes over a record that a kill has cut short. */
    const off_t end = lseek(self->file, 0, SEEK_END) / bytes * bytes;

    errno = ENOSPC;
    if ((self->room -= bytes) >= 0 && pwrite(self->file, self->record, (size_t)bytes, end) == bytes)
        remember(self, key, end);
    else {
        rn_log(hook, RN_WARNING, "no more features are cached: %s",
               self->room < 0 ? "the cache is at RUNNER_CACHE_GIB, or the disk is nearly full"
                              : strerror(errno));
        self->room = -1;
    }
    flock(self->file, LOCK_UN);
}
