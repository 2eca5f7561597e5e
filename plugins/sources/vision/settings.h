/* The keys of [data]. Each field is described by its option in settings.c. */
#ifndef VISION_SETTINGS_H
#define VISION_SETTINGS_H

#include <runner/private/source.h>

enum { LAYOUT_AUTO, LAYOUT_LITERAL };

/* Where the samples and their labels are found. */
typedef struct index_settings {
    const char *root, *encoding;
    const char *path_column, *label_column, *split_column;
    const char *label_pattern;
    rn_texts target_columns;
    const char *tag_separator;
    rn_texts split_names, time_columns;
    const char *group_column, *group_pattern;
    bool split_copies;
    int32_t layout;
    bool verbatim_labels;
} index_settings;

/* How a file becomes pixels. Models record these. */
typedef struct decoding_settings {
    bool tone_map;
    bool blend_alpha;
    rn_ints background;
    bool stretch_range;
    rn_reals pixel_range; /* if it is unset, a job fills in what it finds */
    bool reduce_jpeg;
    bool page_bands;
} decoding_settings;

enum { RESIZE_CROP, RESIZE_PAD, RESIZE_STRETCH };
enum { ROUND_DOWN, ROUND_TO_EVEN };
enum { BILINEAR, BICUBIC };
enum { SEGMENTS, DENSE };
enum { TASK_AUTO };
enum { ON_ERROR_STOP, ON_ERROR_SKIP };

typedef struct data_settings {
    const char *train, *val, *test;
    const char *train_labels, *val_labels, *test_labels;
    const char *dataset;
    double holdout;
    int32_t task; /* TASK_AUTO, or 1 more than RN_SINGLE_LABEL or a fellow */
    rn_texts classes;
    rn_reals target_mean, target_std;
    rn_texts readers, clip_readers;
    int32_t on_error;
    int64_t max_pixels;
    int64_t cache_mib;
    int64_t workers;

    rn_ints size;
    bool fit_shape;
    rn_ints fit_size;
    int64_t size_step;
    int64_t channels;
    int32_t resize;
    int32_t interpolation;
    double crop_ratio;
    int32_t crop_rounding;
    rn_reals mean, std;
    bool faint;

    int64_t frames; /* 0 for pictures */
    int32_t sampling;
    double frame_interval, fps;
    bool repeat_last, keep_tail_frames;
    int64_t flow;
    rn_reals clip_seconds, clip_frames;
    bool whole_videos;

    bool flip;
    int64_t pad;
    rn_reals crop_scale, crop_aspect;
    rn_texts augment;
    rn_reals jitter;
    double erase;

    index_settings index;
    decoding_settings decoding;
} data_settings;

extern const rn_option index_options[], decoding_options[];
extern const rn_joined_keys joined_keys[];
extern const rn_dependency key_dependencies[];

rn_unmet_need check_keys(const void *settings);
bool finds_training_samples(const char *key, const char *value);

#endif
