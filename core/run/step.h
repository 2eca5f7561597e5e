/* The parts of a step that training, evaluation and the benchmark share. */
#ifndef RUNNER_STEP_H
#define RUNNER_STEP_H

#include "core/run/run.h"

/* A step as hooks see it, and what its pointers lead to. */
typedef struct step {
    rn_step public; /* first, for the host's functions to find the rest */
    run *run;
    batch batch;
    rn_tensor input, labels, targets, logits, loss;
    int64_t skipped;    /* by all ranks */
    rn_tensor features; /* in host memory, if the job wants them and the model has any */
    float *soft_labels;
    int64_t start; /* as in rn_pass, if a hook gives the output of the first layers */
    rn_tensor start_values;
    double gradient_scale; /* in training */
    bool awaits_update;    /* its backward pass is over, and an update follows */
    uint64_t new_draws;    /* so many passes have had RN_NEW_DRAWS */
    json_t *fields;        /* for each sample's prediction, an object; or NULL */
    pool memory;           /* for this batch only */
} step;

step step_for(run *, int32_t phase);
/* Brings the counters that hooks see up to date. */
void show_progress(step *);
rn_status fire(step *, point);
/* The same for a point at which hooks may write to the batch. */
rn_status fire_before_batch(step *, point);
rn_status publish(run *, int32_t phase, const char *name, double value);
/* Takes this rank's part of a batch, unless `status` is already a failure. If any rank cannot, none
 * does. */
rn_status take_batch(step *, loader *, rn_status status);
/* Likewise, but if no rank could read any of it, the next sample that can be read stands in. */
rn_status take_filled_batch(step *, loader *);
rn_status show_batch(step *);
rn_status make_soft_labels(step *);
void end_batch(step *);

rn_status forward_step(step *, rn_pass);
/* Of logits that the latest pass gave for the step's samples. In training it has hooks' terms. */
rn_status find_loss(step *, const rn_tensor *logits, rn_tensor *loss);
rn_status measure_loss(step *);
rn_status compute_gradients(step *);
rn_status apply_update(run *, double rate);

#endif
