/* Whether a back end can run on this machine. */
#ifndef RUNNER_AVAILABILITY_H
#define RUNNER_AVAILABILITY_H

#include "core/cli/cli.h"

/* Opens it in a child process, and adds its "device" or the "reason" that it has none. */
rn_status probe_backend(pool *, const char *path, json_t *description);

#endif
