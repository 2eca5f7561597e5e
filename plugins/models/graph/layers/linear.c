#include "../parallel/parallel.h"
#include "layers.h"

#include <inttypes.h>
#include <math.h>

enum { INIT_DEFAULT, INIT_KAIMING, INIT_ZEROS };

typedef struct {
    const char *from;
    int64_t out;
    bool bias;
    int32_t init;
    double std;
} linear;

static const rn_option options[] = {
    RN_INT(linear, out, NULL, "Outputs, or `classes`.", .range = SIZE_RANGE),
    RN_BOOL(linear, bias, "yes", "Add a learnt bias."),
    INIT_OPTION(linear),
    RN_REAL(linear, std, "",
            "In place of init: normal weights with this deviation, and a bias of 0.",
            .range = "(0, inf)"),
    FROM_OPTION(linear),
    RN_OPTIONS_END,
};

rn_status declare_weights(graph *self, layer *layer, rn_extent filters, int rank, bool bias,
                          int32_t init)
{
    if (is_too_large(filters))
        return refuse("its weights are too large for any memory");
    const rn_tensor weight = rn_view_of(NULL, RN_F32, RN_HOST, filters, rank);
    const double fan_in = (double)weight.strides[0];
    const double fan_out = (double)weight.shape[0] * fan_in / (double)weight.shape[1];
    const double bound = init == INIT_DEFAULT ? 1 / sqrt(fan_in) : 0;

    TRY(add_parameter(self, layer, "weight", RN_PARAMETER, weight,
                      init == INIT_KAIMING ? NORMAL : UNIFORM,
                      init == INIT_KAIMING ? sqrt(2 / fan_out) : bound));
    return bias ? add_parameter(self, layer, "bias", RN_PARAMETER,
                                rn_vector(NULL, RN_F32, weight.shape[0]), UNIFORM, bound)
                : RN_OK;
}

static rn_status shape(graph *self, node *node)
{
    (void)self;
    const layer *layer = node->layer;
    const int64_t inputs = node->out.extent.c;
    const int64_t declared = layer->parameter_count ? whole_weight(layer).shape[1] : inputs;

    if (node->out.rank > 3)
        return refuse("its input has a height and a width; put a flatten layer before it");
    if (declared != inputs)
        return refuse("it has %" PRId64 " inputs and gets %" PRId64
                      " at this size; only a model with global pooling takes other sizes",
                      declared, inputs);
    node->out.extent.c = ((const linear *)layer->options)->out;
    return RN_OK;
}

static rn_status declare(graph *self, layer *layer, const node *node)
{
    const linear *linear = layer->options;
    const rn_extent filters = {linear->out, 1, 1, 1, node->in[0]->out.extent.c};

    TRY(declare_weights(self, layer, filters, 2, linear->bias,
                        isnan(linear->std) ? linear->init : INIT_KAIMING));
    if (!isnan(linear->std))
        layer->parameters[0]->scale = linear->std;
    if (can_shard(self, node))
        shard(self, layer->parameters[0]);
    return RN_OK;
}

static needs linear_needs(const graph *self, const node *node)
{
    if (can_shard(self, node))
        return sharded_needs(self, node);
    return (needs){.input_for_backward = true,
                   .flops =
                       2 * (double)rn_volume(node->out.extent) * (double)node->in[0]->out.extent.c};
}

static rn_linear operation(const graph *self, const node *node)
{
    return (rn_linear){.rows = rn_positions(node->out.extent),
                       .inputs = node->in[0]->out.extent.c,
                       .outputs = node->out.extent.c,
                       .x = data_of(self, node->in[0]),
                       .weight = weights_at(node->layer, 0),
                       .bias = weights_at(node->layer, 1),
                       .y = data_of(self, node),
                       .dy = gradient_of(self, node),
                       .dx = input_gradient(self, node, 0),
                       .dweight = gradients_at(node->layer, 0),
                       .dbias = gradients_at(node->layer, 1)};
}

static rn_status linear_forward(graph *self, node *node)
{
    if (can_shard(self, node))
        return sharded_forward(self, node);
    const rn_linear op = operation(self, node);

    BACKEND(self, linear_forward, &op);
    return RN_OK;
}

static rn_status linear_backward(graph *self, node *node)
{
    if (can_shard(self, node))
        return sharded_backward(self, node);
    const rn_linear op = operation(self, node);

    BACKEND(self, linear_backward, &op);
    return RN_OK;
}

const layer_type linear_layer = {
    .name = "linear",
    .summary = "A fully connected layer.",
    .options = options,
    .options_size = sizeof(linear),
    .shape = shape,
    .declare = declare,
    .needs = linear_needs,
    .forward = linear_forward,
    .backward = linear_backward,
    .is_collective = can_shard,
};
