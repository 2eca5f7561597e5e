#include "layers.h"

const rn_option plain_schema[] = {FROM_OPTION(plain_options), RN_OPTIONS_END};

static needs relu_needs(const graph *self, const node *node)
{
    (void)self, (void)node;
    return (needs){.output_for_backward = true};
}

static rn_status relu_forward(graph *self, node *node)
{
    const float *x = data_of(self, node->in[0]);

    BACKEND(self, gate, &(rn_gate){rn_volume(node->out.extent), x, x, data_of(self, node)});
    return RN_OK;
}

static rn_status relu_backward(graph *self, node *node)
{
    BACKEND(self, gate,
            &(rn_gate){rn_volume(node->out.extent), gradient_of(self, node), data_of(self, node),
                       input_gradient(self, node, 0)});
    return RN_OK;
}

const layer_type relu_layer = {
    .name = "relu",
    .summary = "max(x, 0).",
    .options = plain_schema,
    .options_size = sizeof(plain_options),
    .needs = relu_needs,
    .forward = relu_forward,
    .backward = relu_backward,
};
