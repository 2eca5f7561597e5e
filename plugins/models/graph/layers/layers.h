/* All that a layer type's file needs. */
#ifndef RUNNER_GRAPH_LAYERS_H
#define RUNNER_GRAPH_LAYERS_H

#include "../onnx/translator.h"
#include "../running/pass.h"
#include "plugins/operations/dropout.h"

#include <inttypes.h>

#define SIZE_RANGE "[1, 1e9]"

/* batchnorm.c */
float batchnorm_eps(const layer *);

/* tokens.c: whether it is a pick of the first token alone. */
bool picks_class_token(const layer *);

/* dropout.c: model.drop_path, and what a droppath layer in a node does to the node's output. */
rn_status spread_drop_path(definition *, double last_rate);
rn_dropout dropped_samples(const layer *, const node *, const pass *);

#endif
