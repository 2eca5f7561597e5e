/* The core's own sections. Each field is described by its option in settings.c. */
#ifndef RUNNER_SETTINGS_H
#define RUNNER_SETTINGS_H

#include "core/config/decoding_settings.h"
#include "core/config/source_settings.h"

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

enum { RESIZE_CROP, RESIZE_PAD, RESIZE_STRETCH };
enum { BILINEAR, BICUBIC };
enum { SEGMENTS, DENSE };
enum { ON_ERROR_STOP, ON_ERROR_SKIP };

typedef struct data_settings {
    const char *train, *val, *test;
    const char *train_labels, *val_labels, *test_labels;
    double holdout;
    rn_texts classes;
    rn_texts readers, clip_readers;
    int32_t on_error;
    int64_t max_pixels;
    int64_t cache_mib;
    int64_t workers;

    rn_ints size;
    int64_t channels;
    int32_t resize;
    int32_t interpolation;
    double crop_ratio;
    rn_reals mean, std;
    bool faint;

    int64_t frames; /* 0 for pictures */
    int32_t sampling;
    double frame_interval, fps;
    bool repeat_last, keep_tail_frames;
    int64_t flow;

    bool flip;
    int64_t pad;
    rn_reals crop_scale, crop_aspect;
    rn_reals jitter;
    double erase;

    source_settings source;
    decoding_settings decoding;
} data_settings;

typedef struct model_settings {
    const char *type;
    const char *init, *init_prefix;
} model_settings;

enum { SCHEDULE_STEP, SCHEDULE_COSINE, SCHEDULE_CONSTANT };

typedef struct train_settings {
    int64_t epochs, iters;
    int64_t batch, eval_batch;
    int64_t accumulate;
    bool shuffle, drop_last;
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

extern const rn_option run_options[], data_options[], model_options[], train_options[],
    parallel_options[];

#endif
