/* The parts of a step that training, evaluation and the benchmark share. */
#ifndef RUNNER_STEP_H
#define RUNNER_STEP_H

#include "core/run/run.h"

/* A step as hooks see it, and what its pointers lead to. */
typedef struct step {
    rn_step public; /* first, for the host's functions to find the rest */
    run *run;
    batch batch;
    rn_tensor input, labels, logits, loss;
    int64_t skipped; /* by all ranks */
    float *soft_labels;
    pool memory; /* for this batch only */
} step;

step step_for(run *, int32_t phase);
/* Brings the counters that hooks see up to date. */
void show_progress(step *);
rn_status fire(step *, point);
rn_status publish(run *, int32_t phase, const char *name, double value);
/* Takes this rank's part of a batch, unless `status` is already a failure. If any rank cannot, none
 * does. */
rn_status take_batch(step *, loader *, rn_status status);
void show_batch(step *);
rn_status make_soft_labels(step *);
void end_batch(step *);
rn_status measure_loss(step *, double gradient_scale);
rn_status compute_gradients(step *);
rn_status apply_update(run *, double rate);

#endif
