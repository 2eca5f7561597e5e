/* What the commands that list and check plugins share. They open a module only in a child process.
 */
#ifndef RUNNER_CLI_PLUGIN_H
#define RUNNER_CLI_PLUGIN_H

#include "core/cli/cli.h"

/* child.c */
typedef struct outcome {
    json_t *result;        /* what the function returned; NULL if it never did */
    const char *death;     /* in that case, why */
    const char *out, *err; /* what it wrote */
} outcome;

/* Calls `function` in a child process, so that a plugin can do no harm to this one. */
rn_status in_child(pool *, json_t *(*function)(void *), void *context, int seconds, outcome *);

/* describe.c */
json_t *describe_options(const rn_option *);
const char *key_that_chooses(uint32_t kind); /* such as "train.loss"; or NULL */
/* Fills an empty array with an object for each, whose "error" says how it is broken, if it is.
 * Each module is opened once, in a child process. */
rn_status probe_plugins(pool *, module_files, json_t *descriptions);

/* packs.c */
/* The folders that the command line names, and nothing else of a config. */
rn_status open_registry(const command_line *, config *);
/* What NAME, PACK/NAME, PACK or PACK/ means: a plugin of each kind, a pack, or both. */
rn_status find_by_name(registry *, const char *name, module_files *, const module_folder **pack);
/* Appends the plugins of a pack. */
rn_status list_plugins_of(registry *, const module_folder *pack, module_files *);
/* Appends its configs, as PACK://NAME. */
rn_status list_configs_of(registry *, const module_folder *pack, name_list *);
/* Adds all but its "plugins" to an object. */
rn_status describe_pack(registry *, const module_folder *pack, json_t *);
void print_pack(const json_t *);

/* availability.c: opens a back end in a child process, and adds "device", or else "reason". */
rn_status probe_backend(pool *, const char *path, json_t *description);

/* reference.c: from the modules' descriptions. */
void print_reference(const json_t *found);

#endif
