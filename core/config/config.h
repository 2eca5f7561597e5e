/* A config with its bases, overrides and defaults applied, and every value checked. */
#ifndef RUNNER_CONFIG_H
#define RUNNER_CONFIG_H

#include "core/config/schema.h"
#include "core/config/settings.h"
#include "core/modules/registry.h"

typedef struct config_request {
    const char *path; /* or NULL for the defaults alone */
    const char *text; /* if set, it is read in place of the file, and there are no default hooks */
    rn_texts overrides;
    rn_texts plugin_dirs;
    const rn_hook_descriptor *const *own_hooks; /* an embedding program's; ends with NULL */
    listener listener;
} config_request;

typedef struct hook_settings {
    const char *name, *section; /* NAME, and hook.NAME */
    const char *type;
    int32_t enabled;
    bool needs_validation;
    const char *priority;
    int order; /* the priority as a number */
    const module *module;
    void *state;
} hook_settings;

/* A plugin whose keys are written in the core's sections. */
typedef struct joined_plugin {
    const module *module;
    const rn_joining *joining;
    void *state;
} joined_plugin;

typedef VECTOR(rn_layer_line) layer_lines;

typedef struct config {
    pool pool;
    listener listener;
    registry registry;
    tree written;
    VECTOR(entry) key_chains; /* second name = section */
    VECTOR(group) groups;

    run_settings run;
    data_settings data;
    model_settings model;
    train_settings train;
    parallel_settings parallel;
    joined_plugin engine; /* the model plugin */
    layer_lines layers, blocks;
    VECTOR(const hook_settings *) hooks; /* those enabled, in config order */
} config;

/* `config` starts zeroed, and needs config_free even after a failure. */
rn_status config_load(config *, const config_request *);
void config_free(config *);

group *find_group(const config *, const char *name);

/* For a job whose data turns out to have no validation set: leaves out the hooks that are `auto`.
 */
rn_status drop_validation_hooks(config *);

/* Loads a back end or a reader, with its options from [KIND.NAME]. */
rn_status config_open_plugin(config *, uint32_t kind, const char *name, const module **,
                             void **state);

enum { DUMP_KEY_CHAINS = 1, DUMP_EXPLAIN = 2 };
/* INI text that loads to the same config. */
rn_status config_dump(config *, int style, const char **text);

/* Adapts values chosen for train.reference_world_size ranks, and reports each change. */
rn_status config_scale(config *, int64_t world_size);

/* The stages of config_load. */
rn_status compose_sources(config *, const config_request *);
rn_status resolve_hook(config *, const section *);
rn_status check_settings(config *);
rn_status parse_priority(const char *text, int *priority);

#endif
