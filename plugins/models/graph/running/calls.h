/* Running one node. Most are an operation, whose table of operands says what to bind and keep. */
#ifndef RUNNER_GRAPH_CALLS_H
#define RUNNER_GRAPH_CALLS_H

#include "pass.h"

/* Fills in the node's `needs` and `choice`. */
rn_status prepare_node(node *, const pass *);
rn_status run_node(const node *, const pass *, rn_direction);

#endif
