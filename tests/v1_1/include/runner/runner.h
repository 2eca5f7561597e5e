/* librunner: classify with a checkpoint, or train, from a program of your own.
 *
 * Nothing here prints or exits. After a failure, rn_last_error says why. Arguments are borrowed
 * until the call returns, and none may be NULL unless a comment says so. Any thread may call, and
 * classifiers are independent of each other. */
#ifndef RUNNER_RUNNER_H
#define RUNNER_RUNNER_H

#include <runner/hook.h>

/* The library's release, such as "1.0.0". */
RN_EXPORT const char *rn_version(void);

/* The reason for this thread's latest failure. Good until the thread's next call. */
RN_EXPORT const char *rn_last_error(void);

typedef struct rn_classifier rn_classifier;

/* This struct never grows. */
typedef struct rn_prediction {
    const char *label; /* good until the classifier is closed */
    int64_t index;
    double score; /* a probability; or in a regression the number, in its own units */
} rn_prediction;

/* `model` is a run's model.safetensors, an export, a checkpoint or a run folder.
 * `overrides` is NULL, or strings such as "run.threads=1" that end with NULL. A failure sets
 * the classifier to NULL, which may be closed. */
RN_EXPORT rn_status rn_classifier_open(const char *model, const char *const *overrides,
                                       rn_classifier **);
RN_EXPORT void rn_classifier_close(rn_classifier *);
RN_EXPORT int64_t rn_classifier_classes(const rn_classifier *);

/* These fill `top` with the `count` likeliest classes, best first. Threads may share a classifier:
 * they decode and resize side by side, and take turns at the model. A model of clips takes a
 * video, a folder of frames or a whole clip's pixels, and samples its frames from them.
 * Pixels have one channel or three, or as many as a frame of the model's. */
RN_EXPORT rn_status rn_classify_file(rn_classifier *, const char *path, rn_prediction *top,
                                     int64_t count);
RN_EXPORT rn_status rn_classify_pixels(rn_classifier *, const rn_pixels *, rn_prediction *top,
                                       int64_t count);

/* From release 1.1 on: all that the model says of a sample, with the fields that its hooks add.
 * A failure sets the answer to NULL, which may be freed. It is good until then, or until the
 * classifier is closed. */
typedef struct rn_answer rn_answer;

RN_EXPORT int32_t rn_classifier_task(const rn_classifier *); /* RN_SINGLE_LABEL or a fellow */
RN_EXPORT rn_status rn_answer_file(rn_classifier *, const char *path, rn_answer **);
RN_EXPORT rn_status rn_answer_pixels(rn_classifier *, const rn_pixels *, rn_answer **);
/* Each fills in `count` answers, and runs the model on many samples at once. A bad sample costs
 * only its own answer, which is NULL. The status and the reason are those of the first failure. */
RN_EXPORT rn_status rn_answer_file_batch(rn_classifier *, const char *const *paths, int64_t count,
                                         rn_answer **answers);
RN_EXPORT rn_status rn_answer_pixels_batch(rn_classifier *, const rn_pixels *, int64_t count,
                                           rn_answer **answers);
RN_EXPORT void rn_answer_free(rn_answer *);
/* The classes in turn, from the likeliest at rank 0; then NULL. A sample's own tags come before the
 * others. Numbers keep their columns' order, and each one's `score` is its value. */
RN_EXPORT const rn_prediction *rn_answer_class(const rn_answer *, int64_t rank);
/* How many of the first of those are the answer: 1, the sample's tags, or all the numbers. */
RN_EXPORT int64_t rn_answer_count(const rn_answer *);
/* A field that is a number, or 1 for true and 0 for false, such as "known". NaN if there is none.
 */
RN_EXPORT double rn_answer_number(const rn_answer *, const char *field);
/* All the fields, as a JSON object. */
RN_EXPORT const char *rn_answer_fields(const rn_answer *);
/* The vector that the head reads, and its length. NULL and 0 without RN_WITH_FEATURES. */
RN_EXPORT const float *rn_answer_features(const rn_answer *, int64_t *count);

/* From release 1.1 on: as rn_classifier_open, with one of these or 0. They do what --tta and
 * --features do for `runner predict`. With features, the model need have no head. */
enum { RN_WITH_TTA = 1, RN_WITH_FEATURES = 2 };

RN_EXPORT rn_status rn_classifier_open_with(const char *model, const char *const *overrides,
                                            uint32_t flags, rn_classifier **);

/* Set `size` to sizeof(rn_training). Only `config` is required. */
typedef struct rn_training {
    uint64_t size;
    const char *config;
    const char *const *overrides;           /* ends with NULL */
    const rn_hook_descriptor *const *hooks; /* likewise; each is set up in [hook.NAME] as usual */
    void (*on_message)(void *context, int32_t level, const char *text);
    void *context;
    int64_t resume; /* nonzero: as under --resume */
} rn_training;

/* Initialises the descriptor of a hook that is part of the program, as RN_HOOK does a plugin's. */
#define RN_OWN_HOOK(type, ...) \
    RN_DESCRIPTOR(rn_hook_descriptor, RN_KIND_HOOK, #type, sizeof(type), __VA_ARGS__)

/* Does what `runner train` does, but leaves signals alone. Hooks and `on_message` are called on
 * this thread. Under an MPI launcher, a process can train only once. */
RN_EXPORT rn_status rn_train(const rn_training *);

#endif
