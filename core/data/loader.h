/* Prepares batches ahead of time on threads. What a batch holds depends on its order alone. */
#ifndef RUNNER_LOADER_H
#define RUNNER_LOADER_H

#include "core/data/dataset.h"
#include "core/data/transform.h"

enum { LOADER_DEPTH = 3 };

typedef struct feed {
    dataset *data;
    const preprocessing *how;
    int64_t seed;
    bool augment, shuffle;
    const rn_view *views;
    int64_t view_count;
    int workers;
    const listener *listener;
} feed;

/* Positions [first, first + count) of one pass over the data. */
typedef struct batch_order {
    int64_t pass, first, count;
    int64_t height, width;
} batch_order;

typedef struct batch {
    int64_t count, skipped; /* in training, the count is never 0 */
    int64_t *samples;
    int32_t *labels;
    rn_tensor input;    /* the first view */
    size_t view_stride; /* bytes from each view to the next */
} batch;

typedef struct loader loader;

/* Close it even after a failure. */
rn_status loader_open(const feed *, loader **);
void loader_close(loader *);

bool loader_has_room(const loader *);
rn_status loader_order(loader *, batch_order);
/* Waits for the oldest order. The batch is good until it is released. */
rn_status loader_take(loader *, batch *);
void loader_release(loader *);

int64_t sample_at(const feed *, int64_t pass, int64_t position);

#endif
