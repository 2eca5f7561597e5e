/* Pipeline parallelism: where the model is cut, and how values cross a cut. */
#ifndef RUNNER_GRAPH_STAGES_H
#define RUNNER_GRAPH_STAGES_H

#include "../nodes/graph.h"

/* Gives each layer its stage. The graph is still the layers, one for one. */
rn_status cut_into_stages(definition *, const graph *, const rn_layout *);

/* handover.c. A cut is two such nodes: the last of one stage, and the first of the next. */
extern const layer_type handover_node;

#endif
