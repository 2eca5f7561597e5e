/* The model as it runs: the layers and module hooks, compiled into nodes. */
#ifndef RUNNER_GRAPH_GRAPH_H
#define RUNNER_GRAPH_GRAPH_H

#include "attachments.h"
#include "node.h"

/* The layers that are compiled, as in rn_pass. All zeros is the whole model. */
typedef struct graph_part {
    int start, stop;
    shape given; /* the output of the last layer that is skipped */
} graph_part;

typedef struct graph {
    graph_part part;
    node *items; /* the batch, then the rest in order, ending with the logits */
    int count;
    int stage;                  /* this rank's */
    node *first_own, *last_own; /* the nodes of that stage */
    node *last_sliced;          /* the batch's own, if none is; see running/slices.h */
    int64_t slice;              /* samples */
} graph;

/* Without attachments and before a pipeline is cut, node i + 1 is layer i. */
rn_status compile(graph *, const definition *, attachments *);
void free_graph(graph *);

/* shapes.c. With no classes, any row will do as the output. */
rn_status infer_shapes(graph *, const rn_tensor *batch, int64_t classes);
rn_status find_layer_shape(const definition *, const rn_tensor *batch, int layer, shape *);
/* The first time, on a graph that is the layers one for one: also declares their parameters. */
rn_status build_layers(graph *, definition *, const rn_tensor *batch);

/* hoist.c. It needs the shapes, which must then be inferred again. */
rn_status hoist_last_pick(graph *);

/* fuse.c. It needs the shapes, and asks the back end what it has kernels for. */
void fuse(graph *, const pass *);
int count_readers(const graph *, const node *);
/* narrow.c, after fusion, for a back end that has bfloat16 activations. */
rn_status narrow_activations(graph *, const pass *);
/* given_node.c */
extern const layer_type given_node;

void find_own_nodes(graph *);

/* The node whose output the head turns into logits; without a head, the last. */
node *features_node(const graph *);

static inline node *last_node(const graph *self)
{
    return &self->items[self->count - 1];
}

static inline bool has_logits(const graph *self)
{
    return self->last_own == last_node(self);
}

static inline bool is_own(const graph *self, const node *node)
{
    return node->stage == self->stage;
}

static inline bool is_sliced(const graph *self, const node *node)
{
    return node > self->items && node <= self->last_sliced;
}

static inline int forward_moment(const graph *self, const node *node)
{
    return (int)(node - self->items);
}

static inline int backward_moment(const graph *self, const node *node)
{
    return 2 * self->count - forward_moment(self, node);
}

#endif
