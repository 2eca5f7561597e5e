#include "layers.h"

static rn_status shape(graph *self, node *node)
{
    if (node->out.rank != 3)
        return refuse(self, "it takes a row for each frame, as `flatten per_frame=yes` gives");
    node->out.extent.t = 1;
    node->out.rank = 2;
    return RN_OK;
}

static rn_pool operation(const graph *self, const node *node)
{
    const rn_extent in = node->in[0]->out.extent;

    return (rn_pool){.in = in,
                     .out = node->out.extent,
                     .window = {.kernel = {in.t, 1, 1}, .stride = {in.t, 1, 1}},
                     .average = true,
                     .x = data_of(self, node->in[0]),
                     .y = data_of(self, node),
                     .dy = gradient_of(self, node),
                     .dx = input_gradient(self, node, 0)};
}

static rn_status consensus_forward(graph *self, node *node)
{
    const rn_pool op = operation(self, node);

    OPS(self).pool_forward(self->backend, &op);
    return RN_OK;
}

static rn_status consensus_backward(graph *self, node *node)
{
    const rn_pool op = operation(self, node);

    OPS(self).pool_backward(self->backend, &op);
    return RN_OK;
}

const layer_type consensus_layer = {
    .name = "consensus",
    .summary = "The mean of the rows of a clip's frames.",
    .options = plain_schema,
    .options_size = sizeof(plain_options),
    .shape = shape,
    .forward = consensus_forward,
    .backward = consensus_backward,
};
