/* One job, from its config to its last hook point.
 *
 * A run is made of parts, each with a header of its own, and no part knows the run. Only the files
 * that conduct them do: run.c sets them up, train.c and evaluate.c are the loops, step.c and
 * checkpoints.c are what those share, and host*.c answer the hooks. */
#ifndef RUNNER_RUN_H
#define RUNNER_RUN_H

#include "core/run/clocks.h"
#include "core/run/requests.h"
#include "core/run/scalars.h"
#include "core/run/timeline.h"
#include "core/run/views.h"
#include "core/store/store.h"

struct step;

typedef struct job {
    int32_t kind; /* RN_JOB_TRAIN and its fellows */
    config_request config;
    const char *name; /* for a new run folder, if not the config's */
    bool resume;
    const char *resume_from;
    const char *weights; /* to test or predict with; without a config, it defines the model too */
    bool tta;
    const char *no_views;     /* the refusal if no hook then gives any */
    bool has_own_data;        /* a test of a run folder does not score that run's data */
    bool wants_training_data; /* a test keeps that split open, and needs no other */
    rn_texts inputs;          /* files and folders to predict */
    bool awaits_inputs;       /* which come a few at a time, once the run is open */
    bool takes_videos;        /* among those, even for a model of pictures */
    bool takes_list;          /* the one input, if it is a file, lists the samples */
    const struct run *parent; /* a test scores this run's validation samples, on one rank alone */
    const struct run *owner;  /* a hook of this run has opened the model */
    bool wants_features;      /* in each step */
    /* Hears of each batch of a test once all hooks have. */
    rn_status (*take_answers)(void *context, struct step *);
    void *context;
    int columns;
    const atomic_int *interrupt; /* nonzero: save and stop */
} job;

typedef struct loss_term {
    hook *hook;
    rn_term_callback *callback;
    double share;
} loss_term;

/* What the host holds for the hooks. */
typedef struct holdings {
    named_views made; /* on the back end; these have no names */
    const struct rn_held_out *held_out;
    const float *held_out_values;
    VECTOR(loss_term) terms;
    VECTOR(struct other_model *) models;
    /* Each of the rest is the answer to some question, until that is asked again. */
    rn_tensor pass_batch, logits, batch_gradient;
    pool pass_memory; /* the batch of a hook's pass, which the backward pass reads again */
    double *log_scores;
    pool gathered;
    char sample_name[4200];
} holdings;

typedef struct run {
    job job;
    config config;
    rn_run_info info; /* what hooks see of all this */
    ranks ranks;

    rn_source source;
    rn_live_instance *sampler; /* or NULL */
    network network;
    rn_store store;

    timeline timeline;
    rn_progress progress;
    struct step *step; /* the one with a batch, if any */
    int64_t epoch;     /* as hooks count them */
    double work;       /* of the steps so far, as the timeline counts it */
    bool resumed;

    hook_table hooks;
    holdings holdings;
    requests requests;
    messages messages;
    scalars scalars;
    test_views views;
    clocks clocks;
} run;

/* run.c: gets ready for the job's first step. Close it even after a failure. */
rn_status run_open(run **, const job *);
/* Ends the job, on all ranks with the same status and reason. */
rn_status run_finish(run *, rn_status);
void run_close(run *);

int64_t eval_batch(const run *);
feed feed_for(run *, int32_t phase);

/* train.c and evaluate.c: each does its whole job. */
rn_status run_training(run *);
rn_status run_test(run *);
rn_status evaluate(run *, int32_t phase);
/* As rn_visit. */
rn_status visit(run *, int32_t phase, int64_t batch, hook *, rn_callback *, int32_t *finished);
/* For a job that predicts one batch after another, which are in no data set. The step has the
 * answers until end_batch, which must follow even a failure. */
rn_status start_answering(run *);
rn_status answer_batch(run *, const rn_tensor *input, struct step *);
/* The same for inputs that are all made of one sample of the test split. */
rn_status answer_parts(run *, int64_t sample, const rn_tensor *input, struct step *);
/* The same for a batch as a loader gives it, with all its views. */
rn_status answer_loaded(run *, const batch *, struct step *);
rn_status finish_answering(run *);

/* rehearse.c */
rn_status rehearse(run *, int64_t batches, hook *, rn_callback *after_batch);

/* checkpoints.c */
extern const rn_store_services store_services;
/* Under each name that was requested, and as "last". */
rn_status save_checkpoint(run *);
rn_status restore_checkpoint(run *);

/* host_layers.c: freezes again what hooks had frozen when the loaded checkpoint was saved. */
rn_status restore_freezing(run *);
/* host_models.c */
void compare_other_models(run *); /* with those that a resumed run had */
void close_other_models(run *);

extern const rn_hook_host hook_host;

#endif
