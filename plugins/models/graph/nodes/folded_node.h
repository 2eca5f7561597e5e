/* In evaluation, a convolution or a linear layer runs as rn_folded_conv. */
#ifndef RUNNER_GRAPH_FOLDED_NODE_H
#define RUNNER_GRAPH_FOLDED_NODE_H

#include "graph.h"

extern const layer_type folded_node;

/* Makes such a node of each int8 layer and, with `floats_too`, of each product that the back end
 * has a kernel for. */
void fold_products(graph *, const pass *, bool floats_too);
/* After fusion: lets an int8 layer's input arrive as bytes, where nothing needs it as floats. */
void code_outputs(graph *);

#endif
