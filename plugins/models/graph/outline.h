/* The layers as hooks see them, and what hooks may ask of them. */
#ifndef RUNNER_GRAPH_OUTLINE_H
#define RUNNER_GRAPH_OUTLINE_H

#include "running/schedule.h"

/* One for each layer, once they are built. */
rn_status outline_layers(const definition *, rn_layer_info **);
/* One that is attached to a module that starts with this layer, or NULL. */
const attachment *hook_at(const attachments *, int layer);
/* `plan_start` of the model interface. */
rn_status plan_start(const schedule *, const rn_layer_info *, int start, const rn_tensor *batch,
                     rn_tensor *values);
void pause_layer(layer *, device *, bool is_paused);

#endif
