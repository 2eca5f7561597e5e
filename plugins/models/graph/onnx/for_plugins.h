/* The host's side of <runner/onnx.h>. */
#ifndef RUNNER_GRAPH_FOR_PLUGINS_H
#define RUNNER_GRAPH_FOR_PLUGINS_H

#include "translator.h"

rn_status plugin_layer_to_onnx(translator *, const node *, onnx_value *x);
/* Turns the logits into scores, by the loss's link. */
rn_status link_to_onnx(translator *, rn_live_instance *loss, onnx_value *x);

#endif
