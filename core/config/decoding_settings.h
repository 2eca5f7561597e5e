/* How a file becomes pixels. Models record these: keys of [data]. */
#ifndef RUNNER_DECODING_SETTINGS_H
#define RUNNER_DECODING_SETTINGS_H

#include <runner/plugin.h>

typedef struct decoding_settings {
    bool tone_map;
    bool blend_alpha;
    rn_ints background;
    bool stretch_range;
    rn_reals pixel_range; /* if it is unset, a job fills in what it finds */
    bool reduce_jpeg;
    bool page_bands;
} decoding_settings;

extern const rn_option decoding_options[];

#endif
