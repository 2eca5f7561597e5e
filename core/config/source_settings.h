/* Where the samples and their labels are found: keys of [data]. */
#ifndef RUNNER_SOURCE_SETTINGS_H
#define RUNNER_SOURCE_SETTINGS_H

#include <runner/plugin.h>

enum { LAYOUT_AUTO, LAYOUT_LITERAL };

typedef struct source_settings {
    const char *root, *encoding;
    const char *path_column, *label_column, *split_column;
    const char *label_pattern;
    rn_texts split_names, time_columns;
    const char *group_column, *group_pattern;
    bool split_copies;
    int32_t layout;
    bool verbatim_labels;
} source_settings;

extern const rn_option source_options[];

#endif
