/* Where plugins and packs are, and which modules have been loaded from there. */
#ifndef RUNNER_REGISTRY_H
#define RUNNER_REGISTRY_H

#include "core/plugin/module.h"

/* The name that stands for the bundled plugins and configs. */
#define BUNDLED_PACK "runner"

typedef struct registry {
    pool *pool;
    const char *home;
    name_list given, configured, standard; /* folders, sought in this order */
    name_list layer_packs; /* for each layer of the config, the pack that it came from, or NULL */
    VECTOR(const module *) loaded;
} registry;

typedef struct module_file {
    const char *name, *path;
} module_file;

typedef VECTOR(module_file) module_files;

rn_status registry_open(registry *, pool *, const char *working_folder, rn_texts given);

/* Every NAME.so in the folders and their packs, unopened. The first of a name shadows the rest. */
rn_status list_modules(registry *, module_files *);
rn_status require_module(registry *, uint32_t kind, const char *name, const module **);
rn_status add_own_hook(registry *, const rn_hook_descriptor *);

/* The folder that PACK:// stands for. */
rn_status find_configs(registry *, const char *pack, const char **folder);

#endif
