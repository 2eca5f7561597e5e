/* A node is one unit of work: a layer, several that are fused, or something between layers. */
#ifndef RUNNER_GRAPH_NODE_H
#define RUNNER_GRAPH_NODE_H

#include "../layer.h"
#include "plugins/operations/call.h"

enum { MAX_FUSED = 13 };

/* A part of the arena, in use from one moment to another. Node i runs forward at moment i, and
 * backward at the mirror image of that. */
typedef struct buffer {
    size_t bytes, offset;
    int first, last;
} buffer;

/* It holds nothing but buffers, so that the arena can go through them in turn. */
typedef struct node_buffers {
    buffer data, gradient;
    buffer saved, forward_scratch, backward_scratch;
    buffer spare[MAX_INPUTS]; /* where an input's gradient goes first, if the node cannot add */
    buffer replayed;          /* the data again, if it was not kept for the backward pass */
    buffer replay_scratch;
    buffer prepared; /* its kernel's form of the weights, unless that is `kept` */
} node_buffers;

struct node {
    const layer_type *type;
    const layer *layer;             /* the one that it is named after */
    const layer *layers[MAX_FUSED]; /* those whose work it does, in order */
    int layer_count;
    char label[64]; /* such as "batchnorm+add+relu" */
    node *in[MAX_INPUTS];
    int input_count;
    int stage;
    bool is_last;

    shape shape;
    int32_t dtype;
    const parameter *coding; /* if its output is bytes: what they stand for */
    bool is_narrow; /* its output is bfloat16, and so are its inputs unless it converts them */

    /* A module hook has a node at its module's entry, and may have one at the exit. */
    const struct attachment *attachment;
    node *partner;
    bool is_exit;

    const shape *given; /* of the node that stands for the layers that a pass skips */

    /* Of the current plan: */
    bool needs_gradient;
    bool adds[MAX_INPUTS]; /* that input's gradient has a value already, which the node adds to */
    needs needs;
    rn_choice choice;
    node_buffers buffers;
    buffer kept;         /* outside the arena; see running/prepared.c */
    bool is_prepared;    /* that holds the present weights */
    size_t slice_offset; /* in its data; see running/slices.h */
    double forward_seconds, backward_seconds;
};

/* Each looks among the node's layers. The first two give NULL if there is none. */
const layer *fused_layer(const node *, const char *type);
const parameter *parameter_of(const node *, const char *operand);
int32_t activation_of(const node *);

#define EACH_PARAMETER(each, node) \
    for (int each##_layer = 0; each##_layer < (node)->layer_count; each##_layer++) \
        EACH(each, (node)->layers[each##_layer]->parameters)

/* It is not one of the engine's own nodes, nor a layer that is cut between ranks. */
static inline bool runs_its_layers(const node *node)
{
    return node->layer_count && node->type == node->layer->type;
}

static inline rn_extent input_extent(const node *node, int input)
{
    return node->in[input]->shape.extent;
}

static inline size_t output_bytes(const node *node)
{
    return (size_t)(rn_volume(node->shape.extent) * rn_dtype_size(node->dtype));
}

#endif
