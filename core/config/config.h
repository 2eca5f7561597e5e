/* A config with its bases, overrides and defaults applied, and every value checked. */
#ifndef RUNNER_CONFIG_H
#define RUNNER_CONFIG_H

#include "core/config/schema.h"
#include "core/config/settings.h"
#include "core/modules/registry.h"

#include <runner/private/source.h>

#include <stdarg.h>

#define SOURCE_PLUGIN "vision"

typedef struct config_request {
    const char *path; /* or NULL for the defaults alone */
    const char *text; /* if set, it is read in place of the file, and there are no default hooks */
    rn_texts overrides;
    rn_texts plugin_dirs;
    const rn_hook_descriptor *const *own_hooks; /* an embedding program's; ends with NULL */
    listener listener;
    /* Gives the config of the run or model that the job goes on from, if there is one. It is asked
     * for model.pretrained alone, once run.dir is known. May be NULL. */
    rn_status (*read_stored)(void *store, const char *dir, tree *);
    void *store;
} config_request;

typedef struct hook_settings {
    const char *name, *section; /* NAME, and hook.NAME */
    const char *type;
    int32_t enabled;
    bool needs_validation;
    const char *priority;
    int priority_number;
    const module *module;
    void *state;
} hook_settings;

/* A plugin whose keys are written in the core's sections. */
typedef struct joined_plugin {
    const void *descriptor;
    const rn_joining *joining;
    void *state;
} joined_plugin;

/* A plugin that a key names, such as train.optimizer. */
typedef struct named_plugin {
    const rn_plugin_key *key;
    const char *name;
    const module *module; /* these two are set for the kinds of <runner/instance.h> */
    void *state;
} named_plugin;

typedef VECTOR(rn_layer_line) layer_lines;

/* A section that a pack's config has, and so may mean the pack's own module by. */
typedef struct pack_section {
    const char *pack, *section;
} pack_section;

typedef struct config {
    pool pool;
    listener listener;
    registry registry;
    const char *working_folder;
    tree written;
    name_list overlay_packs; /* for each overlay, the pack that it came from, or NULL */
    int model_overlay;       /* the one that a model file gave, or 0 */
    VECTOR(pack_section) pack_sections;
    VECTOR(entry) key_chains; /* second name = section */
    VECTOR(group) groups;

    run_settings run;
    model_settings model;
    train_settings train;
    parallel_settings parallel;
    joined_plugin source, engine; /* the plugins for the data and for the model */
    layer_lines layers, blocks;
    VECTOR(const hook_settings *) hooks; /* those enabled, in config order */
    VECTOR(named_plugin) named;

    /* For plugins: */
    rn_config lookup;
    rn_instances instances;
    VECTOR(rn_live_instance *) started;
    const rn_run_info *info; /* of the job; without one, it says next to nothing */
} config;

/* `config` starts zeroed, and needs config_free even after a failure. */
rn_status config_load(config *, const config_request *);
/* The first step of that, which is enough to open a model. It may be taken beforehand. */
rn_status config_begin(config *, const config_request *);
void config_free(config *);

group *find_group(const config *, const char *name);
setting *setting_of(const config *, const char *section, const char *key);

/* The pack whose config gave a value, or NULL if it is the user's. */
const char *pack_of(const config *, origin);
/* Whether a value is a default, or comes from a runner:// config or one of its bases. */
bool is_shipped(const config *, origin);

/* For a job that turns out to have no validation data: leaves out the hooks that are `auto`. */
rn_status drop_validation_hooks(config *, bool has_training_data);

/* Loads a back end or a reader, with its options from [KIND.NAME]. */
rn_status config_open_plugin(config *, uint32_t kind, const char *name, const module **,
                             void **state);

/* instances.c */
const named_plugin *find_named(const config *, uint32_t kind); /* the first, or NULL */
extern const rn_instances instance_functions;
void destroy_instances(config *);
/* lookup.c */
extern const rn_config lookup_functions;
/* A plugin's line, as rn_log gives it. Warnings name the plugin. */
void tell_for_plugin(const config *, const char *kind, const char *name, int32_t level,
                     const char *format, va_list) __attribute__((format(printf, 5, 0)));

enum { DUMP_KEY_CHAINS = 1, DUMP_EXPLAIN = 2 };
/* INI text that loads to the same config. */
rn_status config_dump(config *, int style, const char **text);

/* Adapts values chosen for train.reference_world_size ranks, and reports each change. */
rn_status config_scale(config *, int64_t world_size);

struct rn_importer_host;
/* It lasts as long as the config. */
rn_status importer_open(config *, const struct rn_importer_host **);

/* What a new run takes its weights from, or "". */
static inline const char *first_weights(const config *self)
{
    return *self->model.init ? self->model.init : self->model.pretrained;
}

/* One config with its bases, and no defaults. It does not become part of the config. */
rn_status compose_alone(config *, const char *name, tree *);

/* The steps of config_load. */
rn_status compose_overlays(config *, const config_request *);
rn_status compose_pretrained(config *, const config_request *); /* beneath all that is written */
rn_status resolve_hook(config *, const section *);
rn_status check_settings(config *);
rn_status parse_priority(const char *text, int *priority);

#endif
