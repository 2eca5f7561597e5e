/* The optimizer's state, under PyTorch's names, and its step. */
#ifndef RUNNER_GRAPH_OPTIMIZER_H
#define RUNNER_GRAPH_OPTIMIZER_H

#include "../settings.h"
#include "plugins/operations/update.h"
#include "weights.h"

typedef struct optimizer {
    const recipe *recipe;
    const weights *weights;
    groups *groups;
    float *moments[2];
    VECTOR(rn_segment) segments;
    named_tensors state;
} optimizer;

int moment_count(const recipe *);
rn_status allocate_optimizer(optimizer *, device *);
/* `update` has the rate, its number, the step and the health. */
rn_status step_optimizer(const optimizer *, device *, rn_update update);

#endif
