/* A network's first layers have large activations and few weights. In evaluation they take the
 * batch a slice at a time, so that each finds its input in the cache. */
#ifndef RUNNER_GRAPH_SLICES_H
#define RUNNER_GRAPH_SLICES_H

#include "../nodes/graph.h"
#include "pass.h"

/* Sets the graph's `last_sliced` and `slice`. */
void choose_slices(graph *, const pass *);
/* Gives those nodes, and the batch's, so many samples. */
void resize_front(graph *, int64_t samples);
/* Once lifetimes are known: an output that is read after the last slice needs room for them all. */
void widen_lasting_outputs(graph *);
/* Points the nodes at the slice that begins with that sample. */
void select_slice(graph *, int64_t first_sample);

#endif
