/* The job's config, with its bases, overrides, defaults and scaling applied. From ABI 1.1 on.
 *
 *     const rn_config *config = rn_config_of(hook);
 *     const double decay = config->number(config, "train.weight_decay", 0);
 *
 * A key is written as on the command line. Ask on the thread that calls `create`. The answers last
 * as long as the job. */
#ifndef RUNNER_CONFIG_EXTENSION_H
#define RUNNER_CONFIG_EXTENSION_H

#include <runner/plugin.h>

#define RN_CONFIG "runner.config/1"

typedef struct rn_config rn_config;

struct rn_config {
    /* The value as config.ini has it, but a text or a path without quotes. It is "" if the key is
     * unset, and NULL if there is no such key. */
    const char *(*text)(const rn_config *, const char *key);
    /* A number, or 1 for yes and 0 for no. Of a list, the item at `position`; else give 0.
     * NaN if the key has no such number. */
    double (*number)(const rn_config *, const char *key, int64_t position);
    /* All of it, as INI text; NULL for lack of memory. */
    const char *(*dump)(const rn_config *);
};

/* For a hook or an instance. A hook that uses it is compiled with -DRN_ABI_NEEDED=1. */
#define rn_config_of(plugin) ((const rn_config *)(plugin)->host->extension(plugin, RN_CONFIG))

#endif
