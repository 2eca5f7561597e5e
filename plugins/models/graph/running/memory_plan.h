/* Gives every buffer of a step its size, its lifetime and a place in one block of memory, so that
 * a step allocates nothing. Buffers that live at different times share a place. */
#ifndef RUNNER_GRAPH_MEMORY_PLAN_H
#define RUNNER_GRAPH_MEMORY_PLAN_H

#include "../nodes/graph.h"
#include "pass.h"

enum { ARENA_ALIGNMENT = 64 };

/* For one micro-batch. The nodes hold their own buffers. */
typedef struct memory_plan {
    buffer labels, targets, loss_scratch;
    size_t bytes;
} memory_plan;

/* The nodes have their shapes. With `recompute`, the outputs of cheap ones are not kept for the
 * backward pass, but made again. */
rn_status plan_memory(memory_plan *, graph *, const pass *, bool recompute);

/* placement.c: sets the offsets, and the plan's `bytes`. */
rn_status place_buffers(memory_plan *, graph *);

#endif
