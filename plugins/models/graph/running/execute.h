/* Runs the planned nodes. In a pipeline, all micro-batches go forward and then all go back. */
#ifndef RUNNER_GRAPH_EXECUTE_H
#define RUNNER_GRAPH_EXECUTE_H

#include "../parallel/replicas.h"
#include "schedule.h"

/* With `timed`, each node's seconds are added to its totals. */
rn_status run_forward(schedule *, bool timed);
rn_status run_backward(schedule *, gradient_sums *, bool timed);

#endif
