/* Loads a model's weights from a file that comes from another program, or from another task. */
#ifndef RUNNER_PRETRAINED_WEIGHTS_H
#define RUNNER_PRETRAINED_WEIGHTS_H

#include "call.h"

rn_status import_weights(call *, const rn_weights_request *);

#endif
