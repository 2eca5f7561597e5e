/* One job, from its config to its last hook point. */
#ifndef RUNNER_RUN_H
#define RUNNER_RUN_H

#include "core/run/network.h"
#include "core/run/scalars.h"
#include "core/run/timeline.h"
#include "core/store/folder.h"
#include "core/store/model_file.h"

#include <stdatomic.h>

typedef struct job {
    int32_t kind; /* RN_JOB_TRAIN and its fellows */
    config_request config;
    bool resume;
    const char *resume_from;
    const char *weights; /* to test or predict with; without a config, it defines the model too */
    bool tta;
    bool has_own_data;        /* a test of a run folder does not score that run's data */
    rn_texts inputs;          /* files and folders to predict */
    const struct run *parent; /* a test scores this run's validation samples, on one rank alone */
    int columns;
    const atomic_int *interrupt; /* nonzero: save and stop */
} job;

/* All that a checkpoint needs besides tensors. */
typedef struct progress {
    cursor at;
    int64_t updates;
    int64_t accumulated; /* batches in the gradient since the last update */
    int64_t skipped;
    int64_t seen_by_init; /* validation samples that model.init was trained on */
    double rate_factor;
    double work; /* of the steps so far, as the timeline counts it */
} progress;

typedef struct requests {
    bool validation;
    bool set_aside; /* a validation was cut short, so all of these wait for the resume */
    pool memory;    /* for `saves`, until they are made */
    name_list saves, postponed;
    char stop[512]; /* the reason; empty if there is none */
} requests;

/* What this rank has to tell the others when they next merge their requests. */
typedef struct notes {
    pool memory;
    VECTOR(char) text;
} notes;

typedef struct message {
    int32_t level;
    const char *text;
} message;

typedef struct weight {
    rn_weight shown; /* first, for the host's functions to find the rest */
    const rn_named_tensor *tensor;
    rn_tensor stand_in; /* if it has data, checkpoints present this instead */
} weight;

/* A step as hooks see it, and what its pointers lead to. */
typedef struct step {
    rn_step shown; /* first, likewise */
    struct run *run;
    batch batch;
    rn_tensor input, labels, logits, loss;
    int64_t skipped; /* by all ranks */
    float *soft_labels;
    pool memory; /* for this batch only */
} step;

enum { CLOCK_DATA, CLOCK_COMPUTE, CLOCK_SAVING, CLOCK_COUNT }; /* as rn_time_spent has them */

typedef struct run {
    job job;
    config config;
    const char *resolved; /* the config as text, before scaling */
    tree of_run_folder;   /* in a test of a run folder, its config.ini */
    tree recorded;        /* that text, as a checkpoint will give it back */
    rn_run_info info;
    ranks ranks;

    rn_source source;

    network network;
    VECTOR(weight) weights;
    bool is_allocated, inside_model;
    timeline timeline;
    progress progress;
    int64_t epoch;
    step *step; /* the one with a batch, if any */

    checkpoint loaded; /* the file that the job starts from */
    bool resumed, validation_changed;
    run_folder folder;
    json_t *shipped; /* the facts of the model that the run has left, on the leading rank */
    int64_t saved_iter;

    hook_table hooks;
    requests requests;
    notes notes;
    struct {
        pool memory;
        VECTOR(message) messages;
        bool is_over;
    } early;          /* what was said before the hooks existed */
    json_t *warnings; /* a set, so that several ranks give each only once */
    scalars scalars;
    json_t *tables, *table_owners;
    named_views kept;
    named_views made; /* hooks' tensors, without names */
    struct {
        rn_view *views;
        int64_t count;
        rn_merge *merge;
        hook *hook;
    } test_wrap;
    rn_tensor extra_logits; /* these three hold answers to hooks' questions */
    pool gathered;
    char sample_name[4200];

    uint64_t clocks[CLOCK_COUNT], opened_ticks;
    double opened_seconds;
} run;

/* run.c: gets ready for the job's first step. Close it even after a failure. */
rn_status run_open(run **, const job *);
/* Ends the job, on all ranks with the same status and reason. */
rn_status run_finish(run *, rn_status);
void run_close(run *);

int64_t eval_batch(const run *);
feed feed_for(run *, int32_t phase);

static inline bool is_interrupted(const run *self)
{
    return self->job.interrupt && *self->job.interrupt;
}

/* step.c */
static const rn_pass evaluation_pass = {.purpose = RN_EVALUATE};

step step_for(run *, int32_t phase);
void show_progress(step *);
rn_status fire(step *, point);
rn_status publish(run *, int32_t phase, const char *name, double value);
/* This rank's part of a batch, in whole rounds of the splits if it has them. */
batch_spec own_share(const run *, batch_spec, int64_t splits);
/* Takes that part, unless `status` is already a failure. If any rank cannot, none does. */
rn_status take_batch(step *, loader *, rn_status status);
/* Adds up to 0 over all ranks if the stages of a pipeline agree on `value`, place by place. */
int64_t stage_check(const run *, uint64_t value);
void show_batch(step *);
rn_status make_soft_labels(step *);
void end_batch(step *);
rn_status forward(run *, const rn_tensor *input, rn_pass, rn_tensor *logits);
rn_status measure_loss(step *, double gradient_scale);
rn_status compute_gradients(step *);
void apply_update(run *, double rate);

/* train.c and evaluate.c: each does its whole job. */
rn_status run_training(run *);
rn_status run_test(run *);
rn_status evaluate(run *, int32_t phase);
/* The first part of a test: loads the weights, and the state of the hooks that belong to them. */
rn_status load_model(run *);

/* rehearse.c */
rn_status rehearse(run *, int64_t batches, hook *, rn_callback *after_batch);

/* job_config.c */
rn_status load_job_config(run *);
/* Once the file that the job starts from is open, if there is one. */
rn_status keep_stored_values(run *);

/* messages.c */
void hear(void *run, int32_t level, const char *text);
void pass_on_early_messages(run *);

/* announce.c */
rn_status announce_run(run *);

/* ship.c: opens one of the run's checkpoints, after correcting scores that no longer hold. The file
 * is left empty if there is no sound one. */
rn_status open_record(run *, const char *name, checkpoint *);
rn_status ship_model(run *);

/* model_hooks.c */
void note_influence(hook *, bool is_training);
void note_validation(run *);
rn_status fire_watching_batch(step *, point);
rn_status record_influences(run *, pool *, json_t *progress); /* all ranks call it */
void restore_influence(run *, hook *);
rn_status check_model_hooks(run *);
rn_status restore_model_hooks(run *);

/* save.c: under each name that was requested, and as "last". */
rn_status save_checkpoint(run *);
rn_status list_state(run *, pool *, named_views *);

/* requests.c */
rn_status request_save(run *, const char *name);
/* Whether the warning is new. Another rank's is also passed on to the leader. */
bool note_warning(run *, const char *text);
/* `interrupted`, if not NULL, tells whether any rank has had a signal. */
rn_status merge_requests(run *, bool *interrupted);

/* assemble.c: all ranks call it with their own tensors; the status is the leader's alone. */
rn_status write_together(run *, pool *, const char *path, named_views own, json_t *metadata);

/* resume_point.c: `loaded` stays empty if the run starts afresh. */
rn_status find_resume_point(run *);

/* resume.c */
rn_status restore_checkpoint(run *);
rn_status restore_hook(run *, hook *);

/* changes.c: refuses what a resume may not change. `changed` tells of the recipe or the hooks. */
rn_status compare_with_checkpoint(run *, bool report, bool *changed);
rn_status compare_layers(const run *);
json_t *plugin_versions(const run *);
void report_plugin_changes(const run *);

/* weights.c: their first values, or those in `loaded`. */
void initialize_weights(run *);
rn_status load_weights(run *, bool may_reset_head);
/* Copies this rank's part of `saved`, which has the shape of the whole. */
rn_status load_tensor(run *, const rn_tensor *to, const rn_placement *, const rn_tensor *saved);

extern const rn_hook_host hook_host;

#endif
