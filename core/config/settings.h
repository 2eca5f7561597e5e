/* The core's own sections. Each field is described by its option in settings.c. */
#ifndef RUNNER_SETTINGS_H
#define RUNNER_SETTINGS_H

#include <runner/private/comm.h>
#include <runner/private/model.h>

typedef struct run_settings {
    int64_t seed;
    const char *dir;
    int64_t threads;
    const char *backend;
    rn_texts plugin_path;
    rn_texts signals;
} run_settings;

typedef struct model_settings {
    const char *type;
    const char *pretrained, *origin;
    bool pretrained_head;
    int64_t pretrained_shift;
    const char *init, *init_prefix;
} model_settings;

enum { SCHEDULE_STEP, SCHEDULE_COSINE, SCHEDULE_CONSTANT };

typedef struct train_settings {
    int64_t epochs, iters;
    int64_t batch, eval_batch;
    int64_t accumulate;
    bool shuffle, drop_last;
    const char *sampler;
    double lr, lr_end;
    int32_t schedule;
    rn_ints steps;
    double gamma;
    int64_t warmup;
    double warmup_factor;
    int64_t reference_world_size;
} train_settings;

#define GRID_NAMES "none, 2d, 2.5d, 3d"

typedef struct parallel_settings {
    bool sync_batchnorm;
    int32_t tensor;
    int64_t tensor_size, depth;
    int64_t pipeline, micro_batches;
    rn_texts cuts;
} parallel_settings;

extern const rn_option run_options[], model_options[], train_options[], parallel_options[];

#endif
