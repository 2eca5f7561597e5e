#ifndef RUNNER_OPERATIONS_HOST_MEMORY_H
#define RUNNER_OPERATIONS_HOST_MEMORY_H

#include <runner/private/backend.h>

/* Ordinary memory as a back end's. */
extern const rn_backend_ops rn_host_memory;

#endif
