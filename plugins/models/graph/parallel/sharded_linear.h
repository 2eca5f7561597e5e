/* A linear layer whose weight is spread over the grid. Its bias is small, and is kept whole. */
#ifndef RUNNER_GRAPH_SHARDED_LINEAR_H
#define RUNNER_GRAPH_SHARDED_LINEAR_H

#include "../nodes/graph.h"
#include "plugins/operations/cross_entropy.h"

/* Cuts the weights that are large enough down to this rank's tiles. */
void shard_layers(definition *, const pass *);

extern const layer_type sharded_linear_node;

/* In training, a sharded last layer keeps its tile of the logits for the loss. */
bool keeps_logits_split(const node *, const pass *);
/* Turns the loss of this rank's samples into that of its tile. `labels` are in host memory. */
rn_status split_loss(const node *, const pass *, rn_cross_entropy *, const int32_t *labels,
                     bool has_targets);

#endif
