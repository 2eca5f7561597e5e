/* Data parallelism: ranks that hold the same weights add up their gradients, and so take the same
 * step. The gradients lie in the order of the layers, so the backward pass finishes them from the
 * end, and each bucket is on its way while the earlier layers are still at work. */
#ifndef RUNNER_GRAPH_REPLICAS_H
#define RUNNER_GRAPH_REPLICAS_H

#include "../learning/weights.h"
#include "../nodes/graph.h"

typedef struct gradient_sums {
    const groups *groups;
    const weights *weights;
    int64_t unsent; /* the gradients before this have yet to be sent */
} gradient_sums;

gradient_sums begin_gradient_sums(const weights *, const pass *);
/* Sends what no node before this one adds to. */
void sum_gradients_from(gradient_sums *, const graph *, const node *finished);
void finish_gradient_sums(gradient_sums *);

/* Each rank's running statistics would otherwise drift apart, and a checkpoint holds one set. */
rn_status average_buffers(const weights *, const pass *);

#endif
