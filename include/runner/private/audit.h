/* The plugin behind `runner check-data`. The host opens the data as a run would, and lends threads
 * that decode it; the plugin judges what they see. */
#ifndef RUNNER_AUDIT_H
#define RUNNER_AUDIT_H

#include <runner/hook_abi.h>
#include <runner/private/kinds.h>

#include <jansson.h>

enum { RN_SPLITS = 3 /* RN_TRAIN and its fellows */, RN_MAX_CHANNELS = 64 };

/* A sample's tags, as positions among the classes; or its numbers, one for each class. */
typedef struct rn_audit_target {
    int32_t count;
    const int32_t *tags;
    const double *numbers;
} rn_audit_target;

typedef struct rn_audit_split {
    const char *name;
    bool is_open;
    const char *fault; /* why not, if the config names it */
    int64_t count;
    const int32_t *labels;          /* in the other tasks, only equal where the targets are */
    const rn_audit_target *targets; /* in those tasks */
} rn_audit_split;

/* A file, a folder or a row that looks like a sample, and that a run passes over. */
typedef struct rn_omission {
    int split;
    const char *path, *reason;
} rn_omission;

/* How long a sample is. A picture has one frame. */
typedef struct rn_duration {
    int64_t frames;
    double seconds; /* 0 if its frames have no times, as in a folder */
    bool padded;    /* too short for data.frames */
} rn_duration;

/* One of the host's threads, which has one sample open at a time. */
typedef struct rn_worker {
    size_t number;
    const char *notice; /* what the reader said of that sample, or NULL */
} rn_worker;

typedef rn_status rn_task(rn_worker *, size_t position, void *context);

typedef struct rn_audit {
    const struct rn_audit_host *host;
    rn_audit_split splits[RN_SPLITS];
    const rn_omission *omitted;
    size_t omitted_count;
    int32_t task;
    rn_texts classes; /* the model's, then any others that the data has */
    int64_t model_classes;
    int64_t channels;    /* of a frame, as the model takes it */
    int64_t stack_depth; /* such frames in each of the model's */
    size_t workers;
    bool clips;
    bool skips; /* a run would pass over unreadable files */
} rn_audit;

typedef struct rn_audit_host {
    void (*explain)(const char *format, ...) RN_PRINTF(1);
    const char *(*reason)(void);
    json_t *(*text)(const char *); /* of any bytes */
    json_t *(*number)(double);     /* an integer if it is whole, and null if it is not finite */
    json_t *(*path)(const rn_audit *, int split, int64_t index);
    /* Zeroed memory that lasts as long as the audit. Not for use in a task. */
    void *(*allocate)(rn_audit *, size_t count, size_t size);
    /* Does each of `count` tasks on some worker, under a progress bar. */
    rn_status (*in_parallel)(rn_audit *, const char *title, rn_task *, size_t count, void *context);

    /* For tasks. The pixels that these give are good until the next frame is read. */
    rn_status (*open)(rn_worker *, int split, int64_t index, rn_duration *);
    rn_status (*frame)(rn_worker *, int64_t index, rn_pixels *);
    rn_status (*resize)(rn_worker *, const rn_pixels *, int64_t side, rn_pixels *square);
} rn_audit_host;

typedef struct rn_audit_descriptor {
    RN_DESCRIPTOR_FIELDS;
    /* Fills in the object that `check-data --json` prints. */
    rn_status (*examine)(rn_audit *, json_t *report);
} rn_audit_descriptor;

#define RN_AUDIT(name, ...) RN_DESCRIBE(rn_audit_descriptor, RN_KIND_AUDIT, #name, 0, __VA_ARGS__)

#endif
