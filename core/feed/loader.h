/* Prepares batches ahead of time on threads. What a batch holds depends on its spec alone. */
#ifndef RUNNER_LOADER_H
#define RUNNER_LOADER_H

#include "core/feed/source.h"

enum { LOADER_DEPTH = 3 };

/* One split of a source, and the way in which it is to be loaded. */
typedef struct feed {
    rn_source *source;
    int32_t split;
    int64_t seed;
    bool augment, shuffle, skips;
    bool leaves_errors;        /* to the caller, who finds them in the batch's outcomes */
    rn_live_instance *sampler; /* or NULL */
    int64_t length;            /* of a pass */
    int64_t epoch;             /* that a pass with a negative number belongs to */
    const rn_view *views;      /* NULL for the usual one */
    int64_t view_count;
    int workers;
} feed;

/* Positions [first, first + count) of one pass over the data. */
typedef struct batch_spec {
    int64_t pass, first, count;
    rn_sample_shape shape;
} batch_spec;

/* The first `count` samples, in the configured shape. */
static inline batch_spec standard_spec(const rn_source *source, int64_t count)
{
    return (batch_spec){0, 0, count, source->shape};
}

/* The view of such a batch, without its data. */
static inline rn_tensor input_like(const rn_source *source, batch_spec spec)
{
    return source->calls->input_like(source, spec.shape, spec.count);
}

/* One rank's part of a batch, in whole rounds of batch norm's groups if it has them. */
static inline batch_spec share_of(const rn_group *ranks, batch_spec spec, int64_t norm_groups)
{
    const rn_span part = rn_part_of(spec.count, norm_groups, ranks->rank, ranks->size);

    return (batch_spec){spec.pass, spec.first + part.first, part.count, spec.shape};
}

typedef struct batch {
    int64_t count, skipped;
    int64_t *samples;
    int32_t *labels;
    rn_tensor input;                   /* the first view */
    size_t view_stride;                /* bytes from each view to the next */
    const rn_sample_outcome *outcomes; /* by position in the spec, the skipped ones included */
} batch;

typedef struct loader loader;

/* Close it even after a failure. */
rn_status loader_open(const feed *, loader **);
void loader_close(loader *);

bool loader_has_room(const loader *);
/* The count may be 0. */
rn_status loader_request(loader *, batch_spec);
/* Waits for the oldest request. The batch is good until it is released. */
rn_status loader_take(loader *, batch *);
/* For a batch of which none could be read: the next sample that can. */
rn_status loader_stand_in(loader *, batch *emptied);
void loader_release(loader *);

/* A sampler may be wrong, and then this is no sample. */
int64_t sample_at(const feed *, int64_t pass, int64_t position);

#endif
