/* From a picture or a clip to the model's input. */
#ifndef VISION_TRANSFORM_H
#define VISION_TRANSFORM_H

#include "../decode/clip.h"
#include "augments.h"
#include "resample.h"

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
    augments augments;
    bool keep_bytes; /* a hook normalises on the back end */
} preprocessing;

/* How one sample is to be shown to the model. */
typedef struct framing {
    int64_t frames, height, width;
    double frame_interval;
    const rn_view *views;
    int64_t view_count;
    size_t view_stride;               /* bytes from each view's input to the next */
    rn_random *random;                /* for training's augmentation; NULL in evaluation */
    const rn_sample_request *request; /* with `random`, for apply_augments */
    bool *is_fatal;                   /* likewise */
} framing;

static inline int32_t input_dtype(const preprocessing *preprocessing)
{
    return preprocessing->keep_bytes ? RN_U8 : RN_F32;
}

/* A picture whose shorter side is at least this is not enlarged by any crop or view. */
int64_t side_needed(const data_settings *, const framing *);

/* Writes frames x height x width x channels values of input_dtype for each view. Safe on any
 * thread. A failure's reason starts with `name`, or with the file at fault. */
rn_status transform(const preprocessing *, clip *, const char *name, const framing *, void *input);

/* The usual view in two halves, for frames that several inputs share: what resizes frames like this
 * one to `shape`, and what makes the input of the resized frames. */
rn_status aim_usual_view(pool *, const preprocessing *, const rn_pixels *frame,
                         const rn_pixels *shape, resampler **);
rn_status finish_usual_view(pool *scratch, const preprocessing *, rn_pixels resized, void *input);

#endif
