#include "layers.h"

typedef struct {
    const char *from, *with;
} add;

static const rn_option options[] = {
    RN_TEXT(add, with, NULL, "An earlier layer, or `input`, of the same shape."),
    FROM_OPTION(add),
    RN_OPTIONS_END,
};

static rn_status check(graph *self, layer *layer)
{
    return find_source(self, ((const add *)layer->options)->with, &layer->inputs[1]);
}

static rn_status add_forward(graph *self, node *node)
{
    float *sum = data_of(self, node);

    BACKEND(self, copy, sum, data_of(self, node->in[0]), float_bytes(node));
    BACKEND(self, axpby,
            &(rn_axpby){rn_volume(node->out.extent), 1, 1, data_of(self, node->in[1]), sum});
    return RN_OK;
}

static rn_status add_backward(graph *self, node *node)
{
    for (int input = 0; input < 2; input++)
        if (input_gradient(self, node, input))
            BACKEND(self, copy, input_gradient(self, node, input), gradient_of(self, node),
                    float_bytes(node));
    return RN_OK;
}

const layer_type add_layer = {
    .name = "add",
    .summary = "A residual connection: the sum of its input and another layer's output.",
    .options = options,
    .options_size = sizeof(add),
    .check = check,
    .forward = add_forward,
    .backward = add_backward,
};
