/* Makes a repository look like a model file. */
#ifndef RUNNER_PRETRAINED_MODEL_H
#define RUNNER_PRETRAINED_MODEL_H

#include "call.h"

rn_status open_as_model(call *, const char *name, bool is_start, safetensors *);

#endif
