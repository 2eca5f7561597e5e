/* Where the samples and their labels are found: keys of [data]. */
#ifndef RUNNER_SOURCE_SETTINGS_H
#define RUNNER_SOURCE_SETTINGS_H

#include <runner/plugin.h>

typedef struct source_settings {
    const char *root;
} source_settings;

extern const rn_option source_options[];

#endif
