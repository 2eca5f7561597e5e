/* One trip of a batch through the nodes: what a layer's type may know of it, and where the nodes'
 * arrays are meanwhile. */
#ifndef RUNNER_GRAPH_PASS_H
#define RUNNER_GRAPH_PASS_H

#include "../device.h"
#include "../nodes/node.h"
#include "../parallel/groups.h"

struct pass {
    rn_pass request; /* what the core asked for */
    bool training;   /* the layers act as in training */
    bool learns;     /* the weights get gradients */
    bool
        splits_loss; /* the loss is a kernel's, which can work on the ranks' shares of the logits */
    bool going_backward;
    bool replaying; /* a forward pass is running again, within the backward pass */
    int64_t seed;
    bool guard_batchnorm;

    device *device;
    groups *groups;
    rn_tensor batch;       /* this rank's, in host memory */
    int64_t *grid_samples; /* how many each place on the grid has */
    int micro_batch;       /* the part of them that the nodes are working on */
    char *slot;            /* that part's memory in the arena */
    char *kept;            /* the nodes' prepared weights */
};

static inline const rn_layout *layout_of(const pass *pass)
{
    return pass->groups->layout;
}

/* The current micro-batch's samples, among those of one place on the grid. */
static inline rn_span micro_batch_of(const pass *pass, int place)
{
    return rn_part_of(pass->grid_samples[place], pass->request.splits, pass->micro_batch,
                      layout_of(pass)->micro_batches);
}

static inline rn_span own_micro_batch(const pass *pass)
{
    return micro_batch_of(pass, layout_of(pass)->place);
}

/* The current micro-batch's samples on the whole grid. */
static inline int64_t samples_on_grid(const pass *pass)
{
    int64_t samples = 0;

    for (int place = 0; place < layout_of(pass)->grid_size; place++)
        samples += micro_batch_of(pass, place).count;
    return samples;
}

/* The index of the micro-batch's first sample in the batch of all ranks. */
static inline int64_t first_sample(const pass *pass)
{
    return pass->request.first + own_micro_batch(pass).first;
}

/* NULL if it is not wanted in this pass. */
static inline float *weight_gradient(const pass *pass, const parameter *parameter)
{
    return pass->learns && !parameter->layer->is_paused ? parameter->tensor.gradient.data : NULL;
}

/* It holds on every stage of a pipeline, and before there is any memory. */
static inline bool learns_in(const pass *pass, const node *node)
{
    EACH_PARAMETER(each, node)
        if (pass->learns && (*each)->trained && !(*each)->layer->is_paused)
            return true;
    return false;
}

/* Whether the node has anything to do for the current micro-batch. */
static inline bool is_busy(const pass *pass, const node *node)
{
    return node->shape.extent.n > 0 ||
           (node->type->is_collective && node->type->is_collective(node, pass));
}

static inline void *address(const pass *pass, const buffer *buffer)
{
    return buffer->bytes ? pass->slot + buffer->offset : NULL;
}

static inline void *input_on_host(const pass *pass)
{
    return rn_slice(&pass->batch, own_micro_batch(pass).first, 0).data;
}

/* The batch's own node has no type, and no buffer if the back end can read it where it lies. */
static inline void *data_of(const pass *pass, const node *node)
{
    if (pass->going_backward && node->buffers.replayed.bytes)
        return address(pass, &node->buffers.replayed);
    char *whole = !node->type && !node->buffers.data.bytes ? input_on_host(pass)
                                                           : address(pass, &node->buffers.data);

    return node->slice_offset ? whole + node->slice_offset : whole;
}

static inline float *gradient_of(const pass *pass, const node *node)
{
    return address(pass, &node->buffers.gradient);
}

/* Where a node puts the gradient of one of its inputs; NULL if that is not wanted. */
static inline float *input_gradient(const pass *pass, const node *node, int input)
{
    return node->buffers.spare[input].bytes ? address(pass, &node->buffers.spare[input])
                                            : gradient_of(pass, node->in[input]);
}

static inline rn_tensor view_of(const pass *pass, const node *node, void *data, int32_t dtype)
{
    return view_of_shape(&node->shape, data, dtype, pass->device->backend->device);
}

#endif
