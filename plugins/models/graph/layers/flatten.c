/* Activations are channels-last and PyTorch flattens channels first, so this is a transposition. */
#include "layers.h"

static rn_status shape(graph *self, node *node)
{
    const rn_extent in = node->out.extent;

    (void)self;
    node->out.extent = (rn_extent){in.n, 1, 1, 1, in.t * in.h * in.w * in.c};
    node->out.rank = 2;
    return RN_OK;
}

static rn_status flatten_forward(graph *self, node *node)
{
    const rn_extent in = node->in[0]->out.extent;

    OPS(self).transpose(self->backend,
                        &(rn_transpose){in.n, in.t * in.h * in.w, in.c, data_of(self, node->in[0]),
                                        data_of(self, node)});
    return RN_OK;
}

static rn_status flatten_backward(graph *self, node *node)
{
    const rn_extent in = node->in[0]->out.extent;

    OPS(self).transpose(self->backend,
                        &(rn_transpose){in.n, in.c, in.t * in.h * in.w, gradient_of(self, node),
                                        input_gradient(self, node, 0)});
    return RN_OK;
}

const layer_type flatten_layer = {
    .name = "flatten",
    .summary = "Makes each sample one row, in PyTorch's order.",
    .options = plain_schema,
    .options_size = sizeof(plain_options),
    .shape = shape,
    .forward = flatten_forward,
    .backward = flatten_backward,
};
