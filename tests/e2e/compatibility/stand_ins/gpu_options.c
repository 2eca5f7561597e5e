/* The cuda back end's options, for a build that lacks the back end. */
#include "plugins/backends/cuda/options.h"

#include <runner/private/backend.h>

static rn_status refuse_to_open(rn_backend *backend)
{
    return rn_refuse(backend, "it has only options");
}

RN_BACKEND(cuda, sizeof(gpu_settings), .summary = "Options alone.", .options = gpu_options,
           .open = refuse_to_open);
