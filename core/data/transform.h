/* From a decoded picture to the model's input. */
#ifndef RUNNER_TRANSFORM_H
#define RUNNER_TRANSFORM_H

#include "core/base/pool.h"
#include "core/config/settings.h"

#include <runner/random.h>

enum { MAX_INPUT_CHANNELS = 64 };

/* The data settings, with what they leave open decided. */
typedef struct preprocessing {
    const data_settings *settings;
    bool clips; /* batches have a time axis */
    int64_t channels, frames, height, width;
    double frame_interval;
    double mean[MAX_INPUT_CHANNELS], std[MAX_INPUT_CHANNELS];
    rn_view centre;
    bool keep_bytes; /* a hook normalises on the back end */
} preprocessing;

/* How one picture is to be shown to the model. */
typedef struct framing {
    int64_t height, width;
    rn_view view;
    rn_random *random; /* for training's augmentation; NULL in evaluation */
} framing;

static inline int32_t input_dtype(const preprocessing *how)
{
    return how->keep_bytes ? RN_U8 : RN_F32;
}

/* Writes height x width x channels values of input_dtype. Safe on any thread. */
rn_status transform(const preprocessing *, const rn_pixels *, const framing *, void *input);

#endif
