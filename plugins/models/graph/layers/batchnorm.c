/* Batch norm, with the residual add, ReLU and max pooling that fusion may have given it. */
#include "layers.h"

enum { WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VAR };

typedef struct {
    const char *from;
    double eps, momentum, scale;
} batchnorm;

static const rn_option options[] = {
    RN_REAL(batchnorm, eps, "1e-5", "Added to the variance.", .range = "(0, inf)"),
    RN_REAL(batchnorm, momentum, "0.1", "The weight of each batch in the running statistics.",
            .range = "[0, 1]"),
    RN_REAL(batchnorm, scale, "1", "The weight's first value."),
    FROM_OPTION(batchnorm),
    RN_OPTIONS_END,
};

static rn_status shape(graph *self, node *node)
{
    return node->pool ? pool_shape(self, node->pool, &node->out) : RN_OK;
}

static rn_status declare(graph *self, layer *layer, const node *node)
{
    const rn_tensor channels = rn_vector(NULL, RN_F32, node->out.extent.c);
    const batchnorm *norm = layer->options;

    TRY(add_parameter(self, layer, "weight", RN_PARAMETER, channels, CONSTANT, norm->scale));
    TRY(add_parameter(self, layer, "bias", RN_PARAMETER, channels, CONSTANT, 0));
    TRY(add_parameter(self, layer, "running_mean", RN_BUFFER, channels, CONSTANT, 0));
    return add_parameter(self, layer, "running_var", RN_BUFFER, channels, CONSTANT, 1);
}

static rn_norm geometry(const graph *self, const node *node, rn_window *window)
{
    const batchnorm *norm = node->layer->options;
    const rn_extent in = node->in[0]->out.extent;

    if (node->pool)
        *window = pool_window(node->pool, in);
    return (rn_norm){.in = in,
                     .out = node->out.extent,
                     .training = self->training && !node->layer->frozen,
                     .eps = (float)norm->eps,
                     .momentum = (float)norm->momentum,
                     .relu = node->relu,
                     .pool = node->pool ? window : NULL};
}

static needs norm_needs(const graph *self, const node *node)
{
    rn_window window;
    const rn_norm op = geometry(self, node, &window);
    const size_t scratch = OPS(self).norm_scratch(self->backend, &op);

    return (needs){.input_for_backward = true,
                   .output_for_backward = node->in[1] && node->relu,
                   .can_replay = !node->pool,
                   .saved = OPS(self).norm_saved(self->backend, &op),
                   .forward_scratch = scratch,
                   .backward_scratch = scratch};
}

static rn_norm operation(const graph *self, const node *node, rn_window *window)
{
    rn_norm op = geometry(self, node, window);

    op.x = data_of(self, node->in[0]);
    op.residual = node->in[1] ? data_of(self, node->in[1]) : NULL;
    op.weight = weights_at(node->layer, WEIGHT);
    op.bias = weights_at(node->layer, BIAS);
    op.running_mean = weights_at(node->layer, RUNNING_MEAN);
    op.running_var = weights_at(node->layer, RUNNING_VAR);
    op.y = data_of(self, node);
    op.saved = address(self, &node->saved);
    return op;
}

static rn_status norm_forward(graph *self, node *node)
{
    rn_window window;
    rn_norm op = operation(self, node, &window);

    op.replay = self->going_backward;
    op.scratch = op.replay ? NULL : address(self, &node->forward_scratch);
    OPS(self).norm_forward(self->backend, &op);
    return RN_OK;
}

static rn_status norm_backward(graph *self, node *node)
{
    rn_window window;
    rn_norm op = operation(self, node, &window);

    op.dy = gradient_of(self, node);
    op.dx = input_gradient(self, node, 0);
    op.dresidual = input_gradient(self, node, 1);
    op.dweight = gradients_at(node->layer, WEIGHT);
    op.dbias = gradients_at(node->layer, BIAS);
    op.scratch = address(self, &node->backward_scratch);
    OPS(self).norm_backward(self->backend, &op);
    return RN_OK;
}

const layer_type batchnorm_layer = {
    .name = "batchnorm",
    .summary = "Batch normalisation of each channel.",
    .options = options,
    .options_size = sizeof(batchnorm),
    .shape = shape,
    .declare = declare,
    .needs = norm_needs,
    .forward = norm_forward,
    .backward = norm_backward,
};
