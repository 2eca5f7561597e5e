/* Where plugins and packs are, which module a name means, and which have been loaded. */
#ifndef RUNNER_REGISTRY_H
#define RUNNER_REGISTRY_H

#include "core/modules/module.h"

/* The name that stands for the bundled plugins and configs. */
#define BUNDLED_PACK "runner"

#define MANIFEST_FILE "pack.ini"

/* What a pack says of itself. Each text may be NULL. */
typedef struct manifest {
    const char *name, *version, *summary;
    rn_texts needs;
    const char *place; /* of those */
    const char *fault; /* why the file cannot be read, for whoever uses the pack */
} manifest;

/* A folder of modules. It is a pack, a plugin directory of the user's, or both. */
typedef struct module_folder {
    const char *path;
    const char *name; /* PACK in PACK/NAME, or NULL */
    bool is_pack, is_direct;
    manifest manifest;
} module_folder;

typedef VECTOR(module_folder) module_folders;

/* One plugin in such a folder. */
typedef struct module_file {
    const char *name, *path;
    const char *member; /* as for module_load */
    uint32_t kind;      /* 0 if the file does not tell */
    const char *type;   /* what asks for it: PACK/NAME, or NAME if it is in no pack */
    const module_folder *folder;
} module_file;

typedef VECTOR(module_file) module_files;

typedef struct registry {
    pool *pool;
    listener listener; /* hears of a module that shadows another */
    const char *home;
    name_list given, configured, standard; /* folders, sought in this order */
    module_files files;                    /* in those, once list_modules has looked */
    name_list chosen;                      /* the PACK/NAME that each plain NAME means */
    VECTOR(const module *) own_hooks, loaded;
} registry;

rn_status registry_open(registry *, pool *, const char *working_folder, rn_texts given);

/* The plugin directories and their packs, in the order in which they are sought. */
rn_status list_folders(registry *, module_folders *);
/* Fills `files` with the plugins in the folders and their packs, unloaded. It looks only once. */
rn_status list_modules(registry *);

/* The first of that name. */
rn_status find_pack(registry *, const char *name, const module_folder **);

typedef struct pack_configs {
    const char *name, *folder;
    const module_folder *pack; /* NULL for the bundled one */
} pack_configs;

typedef VECTOR(pack_configs) pack_list;

/* Appends the packs that have configs, in the order in which they are sought: the bundled one last.
 */
rn_status list_packs(registry *, pack_list *);
/* The folder that PACK:// stands for. This and the next refuse a pack that check_pack does. */
rn_status find_configs(registry *, const char *pack, const char **folder);
/* Sets `pack` if the file with this real path is in some pack's configs. */
rn_status find_pack_of_config(registry *, const char *path, const char **pack);

/* manifest.c */
/* A folder that has one is a pack, and takes its name from it. */
rn_status read_manifest(pool *, module_folder *);
/* NAME or NAME >= VERSION. The reason says what is installed instead. */
rn_status check_need(registry *, const char *need);
/* Refuses a pack whose manifest is broken, or whose needs are not met. */
rn_status check_pack(registry *, const module_folder *);

/* lookup.c. A name is NAME or PACK/NAME. It is only ever compared with what list_modules has found,
 * so it cannot lead anywhere else. */

/* Gives NULL if there is no such plugin, and one of another kind only if there is none of this
 * kind, which is 0 for any. A clash is refused, with `key` as the way to choose. */
rn_status find_module(registry *, uint32_t kind, const char *name, const char *key,
                      const module_file **);
/* The plain names of a kind, or with `in_full` PACK/NAME. */
rn_status list_names(registry *, uint32_t kind, bool in_full, name_list *);
rn_status require_module(registry *, uint32_t kind, const char *name, const module **);
/* The entry of `chosen` for a plain name, or NULL. */
const char *choice_for(const registry *, const char *name);

rn_status add_own_hook(registry *, const rn_hook_descriptor *);
const module *find_own_hook(const registry *, const char *name);

#endif
