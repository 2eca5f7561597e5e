/* The node that does all of an inverted block's layers; see plugins/operations/inverted_block.h. */
#ifndef RUNNER_GRAPH_BLOCK_NODE_H
#define RUNNER_GRAPH_BLOCK_NODE_H

#include "graph.h"

/* Whether such a block begins at `first`. If so, `block` can stand for `block->layer_count` nodes
 * from there on. */
bool find_inverted_block(const graph *, const pass *, node *first, node *block);

#endif
