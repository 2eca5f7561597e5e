/* How a file becomes pixels. Models record these: keys of [data]. */
#ifndef RUNNER_DECODING_SETTINGS_H
#define RUNNER_DECODING_SETTINGS_H

#include <runner/plugin.h>

typedef struct decoding_settings {
    bool tone_map;
} decoding_settings;

extern const rn_option decoding_options[];

#endif
