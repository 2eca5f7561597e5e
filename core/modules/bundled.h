/* Plugins that every job needs, and that no config chooses. */
#ifndef RUNNER_BUNDLED_H
#define RUNNER_BUNDLED_H

#include <runner/private/kinds.h>

/* Looks only among the bundled plugins, and so needs no registry. */
rn_status load_bundled(uint32_t kind, const char *name, const void **descriptor);

#endif
