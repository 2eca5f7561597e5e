/* Prepares batches ahead of time on threads. What a batch holds depends on its order alone. */
#ifndef RUNNER_LOADER_H
#define RUNNER_LOADER_H

#include "core/data/index/dataset.h"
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
    int64_t frames, height, width;
    double frame_interval;
} batch_order;

/* The first `count` samples, in the configured shape. */
static inline batch_order standard_order(const preprocessing *how, int64_t count)
{
    return (batch_order){0, 0, count, how->frames, how->height, how->width, how->frame_interval};
}

/* The view of such a batch, without its data. */
static inline rn_tensor input_like(const preprocessing *how, batch_order order)
{
    const rn_extent extent = {order.count, order.frames, order.height, order.width, how->channels};

    return rn_view_of(NULL, input_dtype(how), RN_HOST, extent, how->clips ? 5 : 4);
}

typedef struct batch {
    int64_t count, skipped;
    int64_t *samples;
    int32_t *labels;
    rn_tensor input;    /* the first view */
    size_t view_stride; /* bytes from each view to the next */
} batch;

typedef struct loader loader;

/* The memory that the plan must add to the batches', for the pictures that are being decoded. */
double loader_decoding_bytes(const feed *);

/* Close it even after a failure. */
rn_status loader_open(const feed *, loader **);
void loader_close(loader *);

bool loader_has_room(const loader *);
/* The count may be 0. */
rn_status loader_order(loader *, batch_order);
/* Waits for the oldest order. The batch is good until it is released. */
rn_status loader_take(loader *, batch *);
/* For a batch of which none could be read: the next sample that can. */
rn_status loader_stand_in(loader *, batch *emptied);
void loader_release(loader *);

int64_t sample_at(const feed *, int64_t pass, int64_t position);

#endif
