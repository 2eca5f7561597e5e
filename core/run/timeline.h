/* A run's training steps: their batches, shapes and rates. Any can be asked for at any time. */
#ifndef RUNNER_TIMELINE_H
#define RUNNER_TIMELINE_H

#include "core/feed/loader.h"
#include "core/run/hook_table.h"

/* The next batch. */
typedef struct cursor {
    int64_t iter;
    int64_t pass, index; /* passes over the data completed, and batches in this one */
    int64_t offset;      /* samples used in this one */
} cursor;

/* The largest batch of one shape and number of splits. */
typedef struct step_shape {
    batch_spec spec;
    int64_t splits;
} step_shape;

typedef struct timeline {
    const train_settings *settings;
    int64_t samples;
    bool clips;
    rn_step_plan standard;
    rn_length length; /* with `iters` worked out */
    VECTOR(hook *) planners;
    VECTOR(step_shape) shapes;
    double work; /* of all the steps */
} timeline;

/* Also settles the length in the info. With no data, an epoch is one batch. */
rn_status timeline_build(timeline *, config *, hook_table *, const rn_source *, rn_run_info *);

rn_step_plan plan_at(const timeline *, cursor);
batch_spec spec_at(const timeline *, cursor);
rn_pass pass_at(const timeline *, cursor);
double rate_at(const timeline *, cursor);
cursor cursor_after(const timeline *, cursor);
/* In the whole of that cursor's pass. */
int64_t batches_in(const timeline *, cursor);
/* Also finds the work of the steps before it. */
bool is_on_timeline(const timeline *, cursor, double *work);

/* In pixels, which is what a step's time goes by. */
static inline double work_in(batch_spec spec)
{
    return (double)spec.count * (double)(spec.shape.frames * spec.shape.height * spec.shape.width);
}

#endif
