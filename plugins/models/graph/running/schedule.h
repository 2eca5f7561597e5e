/* Keeps the nodes and their memory fit for the batch at hand. Nothing is worked out again while
 * batches keep their shape and purpose. */
#ifndef RUNNER_GRAPH_SCHEDULE_H
#define RUNNER_GRAPH_SCHEDULE_H

#include "../settings.h"
#include "memory_plan.h"

typedef struct schedule {
    const definition *layers;
    const settings *settings;
    attachments hooks;
    graph graph;
    pass pass;
    memory_plan memory;

    bool loss_has_kernel;
    bool is_compiled, is_planned;
    int64_t planned_rows; /* on the grid */
    /* The arena has a slot for each micro-batch, and then their logits side by side. */
    size_t slot_bytes, step_bytes, largest_step;
    char *arena;
    size_t arena_bytes;
    bool has_run;      /* since it was compiled */
    size_t kept_bytes; /* at pass.kept */
} schedule;

/* Lays out memory for the batch, taking none. The pass's `grid_samples` must be set. */
rn_status plan_batch(schedule *, const rn_tensor *batch, rn_pass);
rn_status select_micro_batch(schedule *, int part);
/* Makes the arena large enough for every batch that has been planned. */
rn_status fit_arena(schedule *);
/* Refuses training batches like this one of all ranks, if some layer cannot learn from them. */
rn_status check_batches(schedule *, const rn_tensor *batch, rn_pass);

/* prepared.c: after planning, and before each pass. */
rn_status place_prepared(schedule *);
void release_prepared(schedule *);

/* Of this rank's whole batch. */
float *logits_of(const schedule *);

#endif
