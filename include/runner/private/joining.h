/* How a bundled plugin's keys join one of the core's sections. The engine's `optimizer`, for
 * example, is written in [train] beside the core's `epochs`. */
#ifndef RUNNER_PRIVATE_JOINING_H
#define RUNNER_PRIVATE_JOINING_H

#include <runner/plugin.h>

typedef struct rn_joined_keys {
    const char *section;
    const rn_option *options;
    size_t offset; /* of their struct, in the plugin's state */
} rn_joined_keys;

/* In place of a list of values: the selector must be set; or only one of the two keys may be. */
#define RN_ANY_VALUE "(any)"
#define RN_RIVAL "(none)"

/* `key` has an effect only while `selector`, in the same section, has one of these values. */
typedef struct rn_dependency {
    const char *section, *key, *selector, *values;
} rn_dependency;

/* The message reads "SECTION.KEY needs NEED". */
typedef struct rn_unmet_need {
    const char *section, *key, *need;
} rn_unmet_need;

/* A key whose value is a plugin, or a list of them. The host settles which pack each name means,
 * unless the `selector`, if there is one, is unset. */
typedef struct rn_plugin_key {
    const char *section, *key;
    uint32_t kind;
    const char *selector;
} rn_plugin_key;

/* Each list ends with a NULL section. */
typedef struct rn_joining {
    const rn_joined_keys *keys;
    const rn_dependency *dependencies;
    /* The first rule over several keys that the values break, or all zeros. */
    rn_unmet_need (*check)(const void *state);
    const rn_plugin_key *plugin_keys;
} rn_joining;

#endif
