/* The loss of the latest forward pass, the gradient of its logits, and what logits mean. */
#ifndef RUNNER_GRAPH_LOSS_H
#define RUNNER_GRAPH_LOSS_H

#include "../running/schedule.h"
#include "plugins/operations/health.h"

typedef struct loss {
    const recipe *recipe;
    int64_t classes;
    float *class_weights;
    rn_health *health;
    int64_t step; /* the latest in training */
} loss;

rn_status check_loss(const loss *);
rn_status allocate_loss(loss *, device *);
/* Into health->loss. `labels` and `targets`, which may be NULL, are in host memory. */
rn_status measure_loss(loss *, schedule *, const int32_t *labels, const float *targets,
                       double gradient_scale);
/* The link from one sample's logits, in host memory, to the logarithms of its scores. */
void find_log_scores(const loss *, const float *logits, double *log_scores);

#endif
