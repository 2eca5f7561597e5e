/* The kinds of plugin whose interfaces change with the build. */
#ifndef RUNNER_KINDS_H
#define RUNNER_KINDS_H

#include <runner/plugin.h>

enum {
    RN_KIND_MODEL = 256,
    RN_KIND_BACKEND,
    RN_KIND_COMM,
    RN_KIND_AUDIT,
    RN_KIND_SOURCE,
    RN_KIND_IMPORTER,
    RN_KIND_HUB,
    RN_KIND_STORE
};

#endif
