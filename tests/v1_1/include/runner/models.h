/* A second model for a hook to run, such as a teacher. From ABI 1.1 on. */
#ifndef RUNNER_MODELS_H
#define RUNNER_MODELS_H

#include <runner/hook.h>

#define RN_MODELS "runner.models/1"

/* The host owns it, and closes it after the hook's `destroy`. */
typedef struct rn_other_model {
    uint64_t size;
    const rn_run_info *info; /* its classes, of which it may have none, and its input */
} rn_other_model;

/* In host memory, and good until the model runs again. */
typedef struct rn_other_answers {
    uint64_t size;
    int64_t count;
    const float *logits;      /* count x info->classes */
    const double *log_scores; /* likewise, by the model's own link */
    const float *features;    /* count x feature_count, as `predict --features` gives; or NULL */
    int64_t feature_count;
} rn_other_answers;

/* Described below. */
typedef struct rn_models {
    rn_status (*open)(rn_hook *, const char *path, const rn_other_model **);
    rn_status (*run)(rn_hook *, const rn_other_model *, const rn_tensor *batch,
                     const rn_other_answers **);
} rn_models;

/* Opens whatever `runner predict` runs, with the hooks that are part of it, on this job's back end.
 * An RN_PATH option leaves hf://OWNER/NAME as it is. Each rank has a whole copy. Open it by
 * before_run, and a resumed run warns if it has become another. */
static inline rn_status rn_open_model(rn_hook *hook, const char *path, const rn_other_model **model)
{
    RN_NEED_EXTENSION(hook, rn_models, models, RN_MODELS);
    return models->open(hook, path, model);
}

/* Evaluates a tensor like this job's step->batch. If the model takes another size, other channels
 * or another normalisation, the host converts each sample, and crops nothing. */
static inline rn_status rn_run_model(rn_hook *hook, const rn_other_model *model,
                                     const rn_tensor *batch, const rn_other_answers **answers)
{
    RN_NEED_EXTENSION(hook, rn_models, models, RN_MODELS);
    return models->run(hook, model, batch, answers);
}

#endif
