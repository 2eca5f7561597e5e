/* One plugin of a shared object, loaded and checked. Modules stay loaded until the process ends. */
#ifndef RUNNER_MODULE_H
#define RUNNER_MODULE_H

#include "core/base/text.h"

#include <runner/augment.h>
#include <runner/dataset.h>
#include <runner/layer.h>
#include <runner/loss.h>
#include <runner/optimizer.h>
#include <runner/private/kinds.h>
#include <runner/reader.h>
#include <runner/sampler.h>

#define PLUGIN_SYMBOL "rn_plugin"

/* The descriptor is a copy, zero beyond what the module knew of when it was built. */
typedef struct module {
    const char *path;
    const void *table; /* the descriptor where it lies, for a kind that comes with the build */
    union {
        rn_descriptor about;
        rn_hook_descriptor hook;
        rn_reader_descriptor reader;
        rn_instance_descriptor instance;
        rn_layer_descriptor layer;
        rn_loss_descriptor loss;
        rn_optimizer_descriptor optimizer;
        rn_augment_descriptor augment;
        rn_sampler_descriptor sampler;
        rn_dataset_descriptor dataset;
    };
} module;

const char *kind_name(uint32_t kind);
bool is_plugin_name(const char *name);

/* Whether it is a kind of <runner/instance.h>. */
static inline bool is_instance_kind(uint32_t kind)
{
    return kind >= RN_KIND_LAYER && kind <= RN_KIND_DATASET;
}

/* `member` is the plugin's name in a module of many, and else NULL. */
rn_status module_load(pool *, const char *path, const char *member, module *);
/* Checks and copies a descriptor that is already in memory. */
rn_status module_adopt(pool *, const void *descriptor, module *);

/* elf.c, in which none of a file's code runs. */

/* dlopen maps what the headers promise, and touching a page that the file lacks is fatal. */
rn_status check_elf(const char *path, uint64_t size);

typedef struct exported_plugin {
    const char *member; /* as for module_load */
    uint32_t kind;      /* 0 if it cannot be told */
} exported_plugin;

typedef VECTOR(exported_plugin) exported_plugins;

/* A file in which none can be seen counts as one plugin, so that loading it says what is wrong. */
rn_status peek_plugins(pool *, const char *path, exported_plugins *);

#endif
