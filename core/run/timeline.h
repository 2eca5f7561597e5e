/* A run's training steps: their batches, shapes and rates. Any can be asked for at any time. */
#ifndef RUNNER_TIMELINE_H
#define RUNNER_TIMELINE_H

#include "core/feed/loader.h"
#include "core/run/hook_table.h"

/* The largest batch of one shape and number of norm groups. */
typedef struct step_shape {
    batch_spec spec;
    int64_t norm_groups; /* that batch norm parts the batch into: `splits` in the ABI */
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

/* Warns of parts of the schedule that the run never comes to. */
void remark_on_schedule(const timeline *, const listener *);

rn_step_plan plan_at(const timeline *, rn_cursor);
batch_spec spec_at(const timeline *, rn_cursor);
rn_pass pass_at(const timeline *, rn_cursor);
double rate_at(const timeline *, rn_cursor);
rn_cursor cursor_after(const timeline *, rn_cursor);
/* In the whole of that cursor's pass. */
int64_t batches_in(const timeline *, rn_cursor);
/* Also finds the work of the steps before it. */
bool is_on_timeline(const timeline *, rn_cursor, double *work);

/* In pixels, which is what a step's time goes by. */
static inline double work_in(batch_spec spec)
{
    return (double)spec.count * (double)(spec.shape.frames * spec.shape.height * spec.shape.width);
}

#endif
