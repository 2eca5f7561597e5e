/* The loss of the latest forward pass, the gradient of its logits, and what logits mean. A plugin
 * defines all three. If it names a kernel, that does the first two on the back end. */
#ifndef RUNNER_GRAPH_LOSS_H
#define RUNNER_GRAPH_LOSS_H

#include "../running/schedule.h"
#include "plugins/operations/health.h"

#include <runner/loss.h>

typedef struct loss {
    const recipe *recipe;
    int64_t classes, task;
    rn_live_instance *plugin;
    double *class_weights; /* NULL if all are 1 */
    float *weights_there;  /* the same on the back end */
    rn_health *health;     /* the step's, then that of a hook's further pass */
    int64_t step;          /* the latest in training */
} loss;

/* Which ways of measuring it apply. */
typedef struct loss_terms {
    const rn_loss_request *request;
    bool training; /* with the recipe's weights and smoothing, as one mean over all ranks */
    double divisor;
    rn_health *health;
} loss_terms;

rn_status open_loss(loss *, pool *, const rn_model_spec *);
bool has_loss_kernel(const loss *, const device *);
rn_status allocate_loss(loss *, device *);
/* `value` is set to where it is, in back-end memory. */
rn_status measure_loss(loss *, schedule *, const rn_loss_request *, float **value);

/* As in <runner/scores.h>. */
void find_log_scores(const loss *, const float *logits, double *log_scores);
rn_status find_logits(const loss *, const double *log_scores, float *logits);

/* loss_on_host.c: this rank's share, by the plugin's own code. */
rn_status measure_on_host(const loss *, schedule *, const loss_terms *);

#endif
