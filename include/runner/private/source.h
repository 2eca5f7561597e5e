/* The source interface: all that the core knows of data. Versioned with the build.
 *
 * A source owns the keys of [data]. It finds a job's samples and their classes, and turns one
 * sample at a time into the model's input. The core decides which samples make a batch, and lends
 * the threads. In outline:
 *
 *     open(source, &job);                          once
 *     worker = open_worker(source, RN_TRAIN);      for each of the loader's threads
 *     load(worker, &request, &outcome);            on that thread, for each sample
 *     report(source, RN_TRAIN, sample, &outcome);  on the run's thread, in the batch's order
 *
 * A `split` is RN_TRAIN, RN_VAL or RN_TEST, and a `sample` is a position in it. Unless a comment
 * says otherwise, calls come from the run's thread. */
#ifndef RUNNER_PRIVATE_SOURCE_H
#define RUNNER_PRIVATE_SOURCE_H

#include "core/base/text.h"

#include <runner/private/audit.h>
#include <runner/private/instances.h>
#include <runner/private/joining.h>
#include <runner/random.h>

typedef struct rn_source rn_source;
typedef struct rn_source_descriptor rn_source_descriptor;

/* What a hook's plan may vary from one step to the next. The fields are those of rn_step_plan. */
typedef struct rn_sample_shape {
    int64_t frames, height, width;
    double frame_interval;
} rn_sample_shape;

/* What a checkpoint or a model remembers of its data. What it lacks is zero. */
typedef struct rn_stored_data {
    const char *path; /* of that file */
    rn_texts classes;
    json_t *preprocessing;
    const char *seed;                     /* run.seed, as text */
    uint64_t fingerprints[2], digests[2]; /* of its training and its validation split */
    int64_t validated;                    /* how many samples it was scored on */
} rn_stored_data;

typedef struct rn_source_job {
    int32_t kind; /* RN_JOB_TRAIN and its fellows */
    int64_t seed;
    bool wants_digests;
    bool wants_training_data; /* in a test, which then needs nothing to score */
    rn_texts inputs;          /* files and folders to predict, which become the test split */
    bool awaits_inputs;       /* there are none yet; they come through take_inputs */
    bool takes_videos;        /* among those, even for a model of pictures */
    bool takes_list;          /* the one input, if it is a file, lists the samples */
    bool serves_hook;         /* the model is one that a hook has opened */
    const rn_source *parent;  /* if set, its validation split is borrowed as the test split */
    rn_stored_data stored;    /* of the file that the job resumes, tests or predicts with */
} rn_source_job;

typedef struct rn_split_facts {
    int64_t count;
    const char *path;     /* for messages; NULL if the job has no such split */
    bool is_one_file;     /* and so its samples are cheap to load */
    int64_t also_trained; /* of a scored split: how many of them the model is trained on */
    /* Checkpoints hold these two. The first goes by the samples' names and classes, and a resume
     * refuses a change in it. The second goes by their content, and a change outdates scores. */
    uint64_t fingerprint, digest;
} rn_split_facts;

typedef struct rn_sample_request {
    int64_t sample;
    rn_sample_shape shape;
    rn_random *random; /* to augment a training sample with; else NULL */
    /* With `random`: the epoch, and the two numbers that name this sample's other streams. */
    int64_t epoch, stream[2];
    const rn_view *views; /* NULL for the usual one */
    int64_t view_count;
    void *input;        /* room for the first view, laid out as `input_like` says */
    size_t view_stride; /* bytes from each view to the next */
} rn_sample_request;

/* What the user may need to hear of a sample. */
typedef struct rn_sample_outcome {
    const char *error;  /* the host's copy of the reason, if it could not be loaded */
    const char *notice; /* a constant */
    bool is_fatal;      /* the error is no fault of the sample's, so it is never passed over */
    bool is_padded;     /* it was too short for the shape */
} rn_sample_outcome;

/* A sample of the test split, to be shown to the model a stretch at a time. Times are seconds. */
typedef struct rn_window_request {
    int64_t sample;
    bool is_whole; /* it is a single window, whatever its length */
    double length; /* 0 for that of the training clips */
    double stride; /* 0 for length / overlaps */
    int32_t overlaps;
    void *input; /* room for the usual view */
    /* Called for each window in turn, once `input` is filled. A failure ends the sample. */
    rn_status (*take)(void *context, double start, double end);
    void *context;
} rn_window_request;

/* One part of `runner check-plugin`, for the plugin that the source would try first. */
typedef struct rn_reader_trial {
    const char *path;
    const char *scratch; /* where a copy that is cut short may be written */
    enum { RN_READ_WHOLE, RN_READ_WHOLE_IF_A_SET, RN_READ_CUT_SHORT, RN_READ_EMPTY } task;
} rn_reader_trial;

typedef struct rn_audit_request {
    const rn_audit_descriptor *auditor;
    int64_t seed;
    int threads; /* unless the source's own keys say how many */
    /* Called now and then during each long task, and with a NULL title after it. */
    void (*show_progress)(const char *title, size_t done, size_t count);
} rn_audit_request;

typedef struct rn_source_host {
    char *(*reason_buffer)(void); /* for share_reasons */
    /* Loads a plugin that one of the source's keys names, with its options from [KIND.NAME]. */
    rn_status (*open_plugin)(rn_source *, uint32_t kind, const char *name, const rn_descriptor **,
                             void **state);
    /* Where a key of [data] got its value, such as "cats.ini:4". */
    const char *(*place_of)(const rn_source *, const char *key);
    /* Whether a file or an override sets it, even to its default. */
    bool (*is_written)(const rn_source *, const char *key);
} rn_source_host;

struct rn_source {
    const rn_source_host *host;
    void *owner; /* for the host's functions */
    const rn_source_descriptor *calls;
    void *state; /* zeroed, and then filled from its keys */
    pool *pool;  /* outlives the source */
    const listener *listener;
    const rn_instances *instances;

    /* `open` fills in the rest. */
    rn_texts classes; /* or the tags, or the numbers' columns */
    int32_t task;
    const double *target_mean, *target_std; /* as in rn_run_info */
    const int64_t *groups;                  /* likewise */
    rn_split_facts splits[RN_SPLITS];
    rn_sample_shape shape; /* unless a hook plans another */
    int workers;           /* threads to load with; 0 leaves that to the host */
    bool skips;            /* the user wants samples that cannot be loaded passed over */
};

struct rn_source_descriptor {
    RN_DESCRIPTOR_FIELDS;
    rn_joining joining;

    /* ---- Stored runs and models ---- */

    /* Those of its keys whose former values a model keeps, and those that a run folder keeps. */
    const rn_option *kept_by_model, *kept_by_run_folder;
    /* Whether this source knows that key of a model's preprocessing. */
    bool (*knows_preprocessing)(const char *key);
    /* Whether the key helps to find a run's training samples, and would misread no other data. */
    bool (*finds_training_samples)(const char *key, const char *value);

    /* ---- Setting up ---- */

    /* Close it even after a failure, or if it was never opened. */
    rn_status (*open)(rn_source *, const rn_source_job *);
    void (*close)(rn_source *);
    /* Fills in what hooks are told of the samples and the classes. */
    void (*describe)(const rn_source *, rn_run_info *);
    /* The view of a batch, without its data. */
    rn_tensor (*input_like)(const rn_source *, rn_sample_shape, int64_t count);
    /* From now on the input is bytes, which a hook normalises by these values for each channel. */
    rn_status (*leave_as_bytes)(rn_source *, const double *mean, const double *std);
    /* Refuses data that a new run could learn nothing from. */
    rn_status (*check_start)(const rn_source *);
    /* The bytes that so many workers will hold besides the batches. It comes before any worker. */
    double (*plan_memory)(rn_source *, int workers);
    void (*limit_cache)(rn_source *, int64_t bytes);
    /* Tells the user what a training run has found. */
    rn_status (*announce)(const rn_source *);
    /* Warns of what would make a test of those weights mislead. */
    void (*announce_test)(const rn_source *, const rn_stored_data *);

    /* The keys and values that make the same input again, for a model to record. */
    json_t *(*preprocessing)(const rn_source *);
    /* The first key in which a recorded preprocessing differs from that, or NULL. */
    const char *(*changed_preprocessing)(const rn_source *, json_t *recorded);
    /* For a run that starts from those weights: warns of what does not suit them, and returns how
     * many of its validation samples they were trained on. */
    int64_t (*compare_first_weights)(const rn_source *, const rn_stored_data *);

    /* ---- Loading ---- */

    /* What one thread loads with. NULL for lack of memory. */
    void *(*open_worker)(rn_source *, int32_t split);
    void (*close_worker)(void *worker);
    /* On any thread. The input depends on the request alone. */
    rn_status (*load)(void *worker, const rn_sample_request *, rn_sample_outcome *);
    int32_t (*label)(const rn_source *, int32_t split, int64_t sample); /* for RN_SINGLE_LABEL */
    /* For the other tasks: fills in a row of zeros, as rn_run_info.targets has it. */
    void (*targets)(const rn_source *, int32_t split, int64_t sample, float *row);
    /* Tells the user, once. It fails for an error, unless that may be passed over. */
    rn_status (*report)(rn_source *, int32_t split, int64_t sample, const rn_sample_outcome *,
                        bool skips);
    /* Sums up what has been reported since the last time. */
    void (*end_pass)(rn_source *, int32_t split);

    /* ---- For hooks, the C API and the command line ---- */

    void (*name_sample)(const rn_source *, int32_t split, int64_t sample, char *name, size_t size);
    /* As rn_sample_pixels. */
    rn_status (*read_pixels)(rn_source *, int32_t split, int64_t sample, rn_pixels *);
    /* Makes these files the test split, in place of the last ones, while no worker is loading. Each
     * is one sample. The paths are borrowed until the next call. */
    rn_status (*take_inputs)(rn_source *, rn_texts paths);
    /* On any thread: a sample that is in no split. With no pixels, it is the file of that name. */
    rn_status (*load_given)(const rn_source *, const char *name, const rn_pixels *,
                            const rn_sample_request *);
    /* The same, for the usual view of some pixels. */
    rn_status (*load_pixels)(const rn_source *, const rn_pixels *, void *input);
    /* For a test sample that is too long for one answer, the length of its windows; else 0. */
    double (*window_needed)(const rn_source *, int64_t sample);
    /* Reads the sample once, in memory that does not grow with it. */
    rn_status (*load_windows)(rn_source *, const rn_window_request *, rn_sample_outcome *);
    /* These two take the place of `open`, and fill in the object that the command prints. */
    rn_status (*audit)(rn_source *, const rn_audit_request *, json_t *report);
    rn_status (*try_reader)(rn_source *, const rn_reader_trial *, json_t *result);
    /* So does this. Under keys that ask for clips: whether data.train is mostly made of them. */
    bool (*holds_clips)(rn_source *);
};

#define RN_SOURCE(name, ...) \
    RN_DESCRIBE(rn_source_descriptor, RN_KIND_SOURCE, #name, sizeof(name), __VA_ARGS__)

#endif
