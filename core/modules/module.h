/* One shared object, loaded and checked. Modules stay loaded until the process ends. */
#ifndef RUNNER_MODULE_H
#define RUNNER_MODULE_H

#include "core/base/text.h"

#include <runner/hook_abi.h>
#include <runner/private/kinds.h>
#include <runner/reader.h>

/* The descriptor is a copy, zero beyond what the module knew of when it was built. */
typedef struct module {
    const char *path;
    const void *table; /* the descriptor where it lies, for a kind that comes with the build */
    union {
        rn_descriptor about;
        rn_hook_descriptor hook;
        rn_reader_descriptor reader;
    };
} module;

const char *kind_name(uint32_t kind);
bool is_plugin_name(const char *name);

rn_status module_load(pool *, const char *path, module *);
/* Checks and copies a descriptor that is already in memory. */
rn_status module_adopt(pool *, const void *descriptor, module *);

/* elf.c, in which none of a file's code runs. */

/* dlopen maps what the headers promise, and touching a page that the file lacks is fatal. */
rn_status check_elf(const char *path, uint64_t size);
/* The kind that a file's descriptor states, or 0. */
uint32_t peek_module_kind(const char *path);

#endif
