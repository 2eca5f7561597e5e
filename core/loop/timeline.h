/* The training steps of a run: their batches, shapes and rates. Any can be asked for at any time.
 */
#ifndef RUNNER_TIMELINE_H
#define RUNNER_TIMELINE_H

#include "core/data/loader.h"
#include "core/plugin/hook_table.h"

/* The next batch. */
typedef struct cursor {
    int64_t iter;
    int64_t pass, index; /* passes over the data completed, and batches in this one */
    int64_t offset;      /* samples used in this one */
} cursor;

typedef struct timeline {
    const train_settings *settings;
    int64_t samples;
    rn_step_plan standard;
    rn_length length; /* with `iters` worked out */
    VECTOR(hook *) planners;
    VECTOR(batch_order) shapes; /* each height and width, with its largest count */
} timeline;

rn_status timeline_build(timeline *, config *, hook_table *, int64_t samples,
                         const preprocessing *);

rn_step_plan plan_at(const timeline *, cursor);
batch_order order_at(const timeline *, cursor);
double rate_at(const timeline *, cursor);
cursor cursor_after(const timeline *, cursor);
int64_t batches_in(const timeline *, int64_t pass);
bool is_on_timeline(const timeline *, cursor);

#endif
