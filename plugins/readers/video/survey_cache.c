/* Training opens a video in every epoch, so what its survey found is kept while there is room. */
#include "video.h"

#include <pthread.h>
#include <search.h>

enum { BUDGET_BYTES = 32 << 20 };

/* Differs for another file, and for this one once it has been written to. */
typedef struct identity {
    int64_t device, inode, size, seconds, nanoseconds, packets;
} identity;

typedef struct findings {
    identity file;
    bool is_damaged;
    int frame_count;
    location frames[];
} findings;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static size_t bytes_kept;

static identity identify(const video *self)
{
    const struct stat *file = &self->file;

    return (identity){(int64_t)file->st_dev, (int64_t)file->st_ino, file->st_size,
                      file->st_ctim.tv_sec,  file->st_ctim.tv_nsec, self->entry_count};
}

static int by_identity(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(identity));
}

bool recall_survey(video *self)
{
    const identity file = identify(self);

    pthread_mutex_lock(&lock);
    findings *const *node = tfind(&file, &tree, by_identity);
    const findings *kept = node ? *node : NULL;

    pthread_mutex_unlock(&lock);
    if (!kept ||
        !(self->frames = av_memdup(kept->frames, (size_t)kept->frame_count * sizeof(location))))
        return false;
    self->frame_count = kept->frame_count;
    self->is_damaged = kept->is_damaged;
    return true;
}

void remember_survey(const video *self)
{
    const size_t frames_size = (size_t)self->frame_count * sizeof(location);
    const size_t size = sizeof(findings) + frames_size;
    findings *fresh = self->frame_count ? av_malloc(size) : NULL;

    if (!fresh)
        return;
    *fresh = (findings){identify(self), self->is_damaged, self->frame_count};
    memcpy(fresh->frames, self->frames, frames_size);
    pthread_mutex_lock(&lock);
    findings *const *node =
        bytes_kept + size <= BUDGET_BYTES ? tsearch(fresh, &tree, by_identity) : NULL;

    if (node && *node == fresh)
        bytes_kept += size;
    else
        av_free(fresh);
    pthread_mutex_unlock(&lock);
}
