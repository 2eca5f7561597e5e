/* Which of a clip's frames the model is shown. The rules are MMAction2's. */
#ifndef VISION_SAMPLING_H
#define VISION_SAMPLING_H

#include "../decode/clip.h"

#include <runner/random.h>

typedef struct sampling {
    int64_t frames;
    double interval;
    rn_random *random;   /* for training; NULL in evaluation */
    int32_t clip, clips; /* as in rn_view */
} sampling;

/* How many consecutive frames of a clip make one of the model's. */
static inline int64_t stack_depth(const data_settings *settings)
{
    return MAX(1, settings->flow);
}

/* Whether frames must be repeated to fill the model's input. */
bool is_too_short(const data_settings *, const clip *, int64_t frames, double interval);
/* Fills `chosen` with frames x stack_depth frame numbers. */
void choose_frames(const data_settings *, const clip *, sampling, int64_t *chosen);

#endif
