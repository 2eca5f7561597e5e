/* The binary interface between the host and a hook. Hooks include <runner/hook.h>, which adds the
 * functions to call; bindings for other languages start here. */
#ifndef RUNNER_HOOK_ABI_H
#define RUNNER_HOOK_ABI_H

#include <runner/pixels.h>
#include <runner/plugin.h>
#include <runner/tensor.h>

typedef struct rn_hook rn_hook;
typedef struct rn_hook_host rn_hook_host;

enum { RN_JOB_TRAIN = 0, RN_JOB_TEST = 1, RN_JOB_PREDICT = 2, RN_JOB_PLAN = 3, RN_JOB_BENCH = 4 };

/* The phase of a step, and of a scalar. RN_TRAIN_EPOCH is for scalars that sum up an epoch. */
enum { RN_TRAIN = 0, RN_VAL = 1, RN_TEST = 2, RN_TRAIN_EPOCH = 3 };

/* What a model says of a sample: one class; any number of tags; or numbers. `classes` counts the
 * tags or the numbers too. From ABI 1.1 on. */
enum { RN_SINGLE_LABEL = 0, RN_MULTI_LABEL = 1, RN_REGRESSION = 2 };

/* For a descriptor's `tasks`, as in RN_TASK(RN_SINGLE_LABEL) | RN_TASK(RN_MULTI_LABEL). */
#define RN_TASK(task) (UINT64_C(1) << (task))
#define RN_ANY_TASK UINT64_MAX

/* What holds for the whole run, and lasts as long. */
typedef struct rn_run_info {
    uint64_t size;
    int32_t job;
    int32_t tta; /* nonzero under --tta */
    int32_t rank;
    int32_t world_size;
    int32_t leads;   /* nonzero on the one rank that prints and writes files */
    int32_t scores;  /* zero in a pipeline's earlier stages, whose steps end with no samples */
    int64_t columns; /* of the terminal that shows progress; 0 if there is none */
    int64_t seed;
    int64_t epochs;     /* 0 in a run measured in iterations; final from plan_step on */
    int64_t iters;      /* final from before_run on, so not for plan_step to read */
    int64_t samples[3]; /* for RN_TRAIN, RN_VAL and RN_TEST */
    int64_t classes;
    const char *const *class_names;
    int64_t batch;      /* train.batch, over all ranks */
    int64_t batch_axes; /* 4 for pictures, 5 for clips */
    int64_t channels;
    int64_t frames; /* 1 for pictures */
    int64_t height;
    int64_t width;
    const double *mean; /* one a channel, in 0-255 units */
    const double *std;
    double crop_ratio;
    int64_t views;   /* of each sample; it alone changes, before each evaluation pass */
    const char *dir; /* the run folder, from before_run on; NULL unless training */

    /* From ABI 1.1 on: a host of 1.0 gives a `size` that ends before these. */
    const int32_t *labels[3];    /* of each sample of those splits; all 0 in the other tasks */
    const int64_t *class_counts; /* of the training samples, by that label */
    int64_t epoch_samples;       /* as samples[RN_TRAIN], unless a sampler decides otherwise */
    int64_t task;
    /* In the other tasks, samples x classes for each split: 0 or 1 for each tag, or the numbers in
     * the user's units. These and the labels are NULL under `predict`. */
    const float *targets[3];
    /* In a regression, by class: the model learns (number - mean) / std. Else NULL. */
    const double *target_mean;
    const double *target_std;
    const double *thresholds; /* by tag: the least score with which a sample has it. Else NULL. */
    /* For each training sample, the first of its group: those of one patient, say, or the clips of
     * one video. NULL if the data has no groups. */
    const int64_t *groups;
} rn_run_info;

/* Where the loop stands. Pass it on by its address: a copy is of no use to the host.
 *
 * `batch` is set exactly at the points inside an iteration, and with it the fields from `count` to
 * `labels`. The counters do not yet include an iteration or an epoch at its own after_ point.
 *
 * A hook may write to `batch` and `labels` at before_*_iter, and to `logits` afterwards, which then
 * only later hooks see. The rest is read only. */
typedef struct rn_step {
    uint64_t size;
    const rn_hook_host *host;
    int32_t phase;
    int32_t resumed; /* nonzero once a checkpoint has put the run back where it was */
    int64_t epoch;   /* training epochs completed */
    int64_t iter;    /* training iterations completed */
    int64_t index;   /* batches completed in this epoch or pass; above 0 after a resume inside it */
    int64_t batches; /* in this epoch or pass */
    int64_t passes;  /* if this batch ends a pass over the training data, how many are done */
    double lr;
    double work_done; /* the part of the run's input values that has been trained on */
    int64_t count;    /* this rank's samples, which may be none */
    int64_t total;    /* those of all ranks */
    int64_t first;    /* in training, where this rank's start among them; the same in every stage */
    const int64_t *samples;  /* their positions in the data set */
    const rn_tensor *batch;  /* NCHW or NCTHW: normalised floats, or bytes after rn_take_bytes */
    const rn_tensor *labels; /* N of RN_I32 */
    const rn_tensor *logits; /* N, classes; from after_backward or after_*_iter on */
    const rn_tensor *loss;   /* one float: the mean, in training over all ranks; likewise */
    const char *checkpoint;  /* at the checkpoint points, the file */

    /* From ABI 1.1 on. In the other tasks, in place of `labels`: N x classes floats, of 0 or 1 for
     * tags, and standardised as the logits are for numbers. rn_soft_labels gives the same array. */
    const rn_tensor *targets;
} rn_step;

/* Which way a scalar is better. One that is RN_TIMING depends on the clock, so it is no score, and
 * checkpoints leave it out. */
enum { RN_NEITHER = 0, RN_GREATER = 1, RN_LESS = 2, RN_TIMING = 3 };

/* From ABI 1.1 on, it may be added to one of those in rn_declare: if another hook declares or
 * publishes that name, the scalar is that hook's, and this one's values are dropped. */
enum { RN_GIVES_WAY = 256 };

/* A named number that some hook publishes. */
typedef struct rn_scalar {
    uint64_t size;
    const char *name;
    int32_t phase;
    int32_t better;
    double value;
    int64_t iter; /* when it was last published; -1 if never */
} rn_scalar;

/* A hook may write to the value except between a forward pass and its backward pass, and to the
 * gradient likewise, as at after_backward. What it leaves there goes into the next update, and
 * must be the same on all ranks. */
typedef struct rn_weight {
    uint64_t size;
    const char *name; /* as in weight files: "conv1.weight" */
    const rn_tensor *value;
    const rn_tensor *gradient; /* NULL unless it is being trained; filled at after_backward */
    int32_t is_buffer;         /* a statistic, not a parameter */
    int32_t is_copy; /* a lower rank holds the same values: leave it out of sums over the world */
    /* From ABI 1.1 on. */
    int64_t has_stand_in; /* files hold a hook's tensor in its place, such as an average */
} rn_weight;

/* The run's length, for `plan_length` to change. */
typedef struct rn_length {
    uint64_t size;
    int64_t epochs; /* one of these two is 0, and stays so; if both are, a hook may give epochs */
    int64_t iters;
    int64_t milestone_count; /* read only; 0 unless train.schedule is step */
    int64_t *milestones;     /* train.steps, to be changed in place */

    /* From ABI 1.1 on. A hook that fits the model by itself sets it: the config may then give no
     * length, and the run has no steps between before_train and its save. */
    int64_t may_be_empty;
} rn_length;

/* One training step, for `plan_step` to change. */
typedef struct rn_step_plan {
    uint64_t size;
    int64_t epoch; /* the pass over the data; read only */
    int64_t index; /* the batch within it; read only */
    int64_t iter;  /* the iterations before it, in the whole run; read only */
    int64_t batch; /* over all ranks */
    int64_t frames;
    int64_t height;
    int64_t width;
    double frame_interval; /* between the frames of a dense clip */
    double lr_factor;
    int64_t splits;    /* batch norm treats every such sample as a batch of its own */
    int64_t drop_last; /* nonzero: the pass ends here if the batch cannot be filled */

    /* From ABI 1.1 on: a host of 1.0 gives a `size` that ends before these. */
    double momentum; /* in place of the optimizer's own, or of its first beta; NaN leaves that */
    /* The run's length; read only. It is an estimate while the host is still counting the steps,
     * so let it decide the rate and the momentum, and never a batch or a shape. */
    int64_t iters;
} rn_step_plan;

enum { RN_FORWARD_PRE = 0, RN_FORWARD = 1, RN_BACKWARD = 2 };

/* A call at a module. To replace `input` (forward_pre), `output` (forward) or `input_gradient`
 * (backward), fill `replacement`, which is float32 and of the same shape, and set `replaced`.
 * The rest is read only. */
typedef struct rn_module_call {
    uint64_t size;
    const char *module;
    const rn_tensor *input;
    const rn_tensor *output;
    const rn_tensor *input_gradient;
    const rn_tensor *output_gradient;
    const rn_tensor *replacement;
    int32_t replaced;
    int32_t training; /* nonzero in the passes that an update learns from */
    int64_t first;    /* in those, where these samples start in the batch of all ranks */
} rn_module_call;

/* One view of a test sample. The picture is resized as for evaluation, but for `crop_ratio`. Of
 * the room that then remains around the crop, (room / grain) * x lies left of it; y likewise.
 * It may grow, since rn_wrap_test passes on its size. */
typedef struct rn_view {
    double crop_ratio;
    int32_t x; /* from 0 to `grain`, as is y */
    int32_t y;
    int32_t grain;
    int32_t flip;
    int32_t clip; /* of a video: which of `clips` samplings; 0 of 0 is the usual one */
    int32_t clips;
} rn_view;

typedef rn_status rn_callback(rn_hook *, const rn_step *);
typedef rn_status rn_module_callback(rn_hook *, rn_module_call *);
/* Turns one sample's logits, `views` rows of `classes`, into the logits that are scored. */
typedef void rn_merge(rn_hook *, const float *logits, int64_t views, int64_t classes,
                      float *merged);

/* Described in <runner/hook.h>, under the same names with "rn_" in front. */
struct rn_hook_host {
    uint64_t size;
    void (*explain)(const char *format, ...) RN_PRINTF(1);
    void (*log)(rn_hook *, int32_t level, const char *format, ...) RN_PRINTF(3);
    void (*request_validation)(rn_hook *);
    rn_status (*request_save)(rn_hook *, const char *name);
    void (*request_stop)(rn_hook *, const char *format, ...) RN_PRINTF(2);
    void (*scale_rate)(rn_hook *, double factor);
    double (*loss)(const rn_step *);

    rn_status (*declare)(rn_hook *, int32_t phase, const char *name, int32_t better);
    rn_status (*publish)(rn_hook *, int32_t phase, const char *name, double value);
    rn_status (*publish_table)(rn_hook *, const char *name, const char *json);
    rn_status (*watch)(rn_hook *, int32_t phase, const char *name, const rn_scalar **);
    const rn_scalar *(*scalar_at)(rn_hook *, int64_t position);
    const char *(*time_spent)(rn_hook *, int64_t position, double *seconds);
    rn_status (*sum_over)(rn_hook *, const char *group, const rn_tensor *);
    rn_status (*gather)(rn_hook *, const char *group, const void *mine, uint64_t size, void **all,
                        uint64_t *all_size);

    const rn_weight *(*weight_at)(rn_hook *, int64_t position);
    rn_status (*new_tensor)(rn_hook *, const rn_tensor *like, const rn_tensor **);
    rn_status (*copy)(rn_hook *, const rn_tensor *to, const rn_tensor *from);
    rn_status (*fetch)(rn_hook *, const rn_tensor *, int32_t dtype, rn_tensor *copy);
    rn_status (*blend)(rn_hook *, const rn_tensor *y, double a, const rn_tensor *x, double b);
    rn_status (*swap)(rn_hook *, const rn_tensor *, const rn_tensor *);
    rn_status (*normalize)(rn_hook *, const rn_tensor *to, const rn_tensor *bytes, int64_t axis,
                           const rn_tensor *mean, const rn_tensor *std);

    rn_status (*keep)(rn_hook *, const char *name, const rn_tensor *);
    rn_status (*keep_in_place_of)(rn_hook *, const rn_weight *, const rn_tensor *);
    const rn_tensor *(*saved)(rn_hook *, const char *name);

    rn_status (*soft_labels)(rn_hook *, float **targets);
    const char *(*sample_path)(rn_hook *, int32_t phase, int64_t sample);
    rn_status (*sample_pixels)(rn_hook *, int32_t phase, int64_t sample, rn_pixels *);
    rn_status (*forward)(rn_hook *, const rn_tensor *batch, const rn_tensor **logits);
    rn_status (*rehearse)(rn_hook *, int64_t batches, rn_callback *);
    rn_status (*wrap_test)(rn_hook *, const rn_view *, int64_t count, uint64_t view_size,
                           rn_merge *);
    rn_status (*attach)(rn_hook *, const char *module, int32_t position, rn_module_callback *,
                        int64_t *handle);
    void (*detach)(rn_hook *, int64_t handle);
    rn_status (*take_bytes)(rn_hook *, int64_t handle, const double *mean, const double *std);

    /* From ABI 1.1 on. */
    const void *(*extension)(rn_hook *, const char *name);
};

/* One use of a hook in a config. The host owns it. */
struct rn_hook {
    const rn_hook_host *host;
    void *state;
    const char *name; /* NAME in [hook.NAME] */
    const rn_run_info *run;
    int64_t saved_version; /* from a resume on, the state_version of what was restored; else -1 */
};

/* All ranks; the one that prints and writes files; or those whose steps have logits. */
enum { RN_ALL_RANKS = 0, RN_LEADING_RANK = 1, RN_SCORING_RANKS = 2 };

/* Every callback is optional. They run on one thread, lowest priority first. */
typedef struct rn_hook_descriptor {
    RN_DESCRIPTOR_FIELDS;
    const char *priority;   /* a name or a number from 0 to 100; NULL is "normal", or 50 */
    uint32_t ranks;         /* which ranks run it */
    uint32_t state_version; /* of what it keeps; state from a later version is refused */

    /* Checks options, declares scalars, attaches to modules. Also runs under `runner plan`, so
     * weights and the run folder do not exist yet. If it fails, `destroy` is not called. */
    rn_status (*create)(rn_hook *);
    void (*destroy)(rn_hook *); /* in the reverse order, and after a failure too */

    /* plan_length is asked once, after every hook's `create`. plan_step is asked ahead of time and
     * repeatedly, so its answer may depend only on its argument, and on what is settled by then. */
    rn_status (*plan_length)(rn_hook *, rn_length *);
    void (*plan_step)(rn_hook *, rn_step_plan *);

    /* Hears every message but RN_PROGRESS, even while the hook is inside another callback. */
    void (*on_message)(rn_hook *, int32_t level, const char *text);

    /* The hook points. A failure ends the job, and only `destroy` follows. Weights that a file
     * is about to give are still zero at before_run. */
    rn_callback *before_run;
    rn_callback *after_load_checkpoint;
    rn_callback *before_train;
    rn_callback *before_train_epoch;
    rn_callback *before_train_iter;
    rn_callback *after_backward;
    rn_callback *after_train_iter;
    rn_callback *after_train_epoch;
    rn_callback *after_train;
    rn_callback *before_val;
    rn_callback *before_val_epoch;
    rn_callback *before_val_iter;
    rn_callback *after_val_iter;
    rn_callback *after_val_epoch;
    rn_callback *after_val;
    rn_callback *before_test;
    rn_callback *before_test_epoch;
    rn_callback *before_test_iter;
    rn_callback *after_test_iter;
    rn_callback *after_test_epoch;
    rn_callback *after_test;
    /* If the step's phase is RN_VAL, a signal or a bad file has cut a validation short, and the
     * resume will repeat it: undo here whatever before_val_epoch did to the weights. */
    rn_callback *before_save_checkpoint;
    rn_callback *after_save_checkpoint;
    rn_callback *after_run;

    /* From ABI 1.1 on: the tasks that it understands; 0 is RN_SINGLE_LABEL alone. In another task
     * it is refused if it scores batches, or as soon as it reads labels or logits. A 1.0 host
     * refuses a hook that sets this. */
    uint64_t tasks;
} rn_hook_descriptor;

#endif
