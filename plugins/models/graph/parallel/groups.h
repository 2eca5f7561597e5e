/* The groups of ranks that the engine talks to, and sums of back-end memory over them.
 *
 * Between layers, each rank holds whole rows for its own samples, so little outside this folder
 * knows that there are others. On one rank all of it does nothing. */
#ifndef RUNNER_GRAPH_GROUPS_H
#define RUNNER_GRAPH_GROUPS_H

#include "../device.h"

/* Floats that pass through host memory at a time. */
enum { STRIP = 1 << 18 };

/* Ranks that do something together. */
typedef struct group {
    struct groups *all;
    rn_group ranks;
    void *link; /* the back end's own way between them, if it has one */
} group;

typedef struct groups {
    const rn_layout *layout;
    device *device;
    group world, data;             /* all ranks, and those of this stage */
    group replicas, tile_replicas; /* that hold the same whole weights, and the same tiles */
    group grid, rows;              /* that share linear layers, and rows of their logits */
    float *staging;                /* three strips of host memory */
    bool staging_failed;
} groups;

rn_status form_groups(groups *, const rn_layout *, device *);
rn_status link_groups(groups *);
void start_sum(const group *, float *values, int64_t count);
void finish_sums(const groups *);
rn_across across(const group *);
/* Whether one of these has failed, since they cannot say so themselves. The other ranks would wait
 * for a sum that this one has skipped, so it must be asked before they are next met. */
rn_status check_groups(const groups *);

#endif
