/* The optimizer's state and its step. A plugin defines both. If it names a kernel, that makes the
 * step on the back end. */
#ifndef RUNNER_GRAPH_OPTIMIZER_H
#define RUNNER_GRAPH_OPTIMIZER_H

#include "../settings.h"
#include "plugins/operations/update.h"
#include "weights.h"

#include <runner/optimizer.h>

/* A weight that this rank trains. */
typedef struct learner {
    const parameter *parameter;
    rn_segment segment;
    double *scalars;
    int64_t *missed; /* updates, while a hook had it frozen or before a restart */
} learner;

typedef struct optimizer {
    const recipe *recipe;
    weights *weights;
    groups *groups;
    rn_live_instance *plugin; /* NULL unless the job trains */
    name_list state_names;
    float *states[RN_MAX_STATES];
    VECTOR(learner) learners;
    rn_segment *segments; /* room for all of theirs */
    named_tensors state;
} optimizer;

rn_status open_optimizer(optimizer *, pool *, const rn_instances *);
rn_status allocate_optimizer(optimizer *, device *);
/* `update` has the rate, the planned momentum or NaN, its number, the step and the health. */
rn_status step_optimizer(const optimizer *, device *, rn_update update);

/* As rn_restart_optimizer, after so many updates. */
void restart_optimizer(const optimizer *, device *, int64_t updates);

/* A damaged file may hold any count. */
static inline rn_segment segment_of(const learner *learner, const rn_update *update)
{
    rn_segment segment = learner->segment;

    segment.missed = MAX(0, MIN(*learner->missed, update->number - 1));
    return segment;
}

/* Replicas could each measure the gradient, but must clip by one figure, to the last bit. */
static inline bool shares_norm(const optimizer *self)
{
    const rn_layout *layout = self->groups->layout;

    return layout->stages > 1 || layout->grid_size > 1 || self->recipe->clip_norm > 0;
}

/* step_on_host.c: by the plugin's own code. */
rn_status step_on_host(const optimizer *, device *, const rn_update *);

#endif
