/* What one call into the plugin works with. */
#ifndef RUNNER_PRETRAINED_HOST_H
#define RUNNER_PRETRAINED_HOST_H

#include "plugins/formats/safetensors/safetensors.h"

#include <runner/private/importer.h>

typedef struct call {
    const rn_importer_host *host;
    listener listener;
    pool memory; /* freed when the call returns */
} call;

#endif
