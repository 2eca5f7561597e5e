#include "layers.h"

#include <inttypes.h>

typedef struct {
    const char *from;
    int64_t out, groups;
    rn_ints kernel, stride, pad;
    bool bias;
    int32_t init;
} conv;

static const rn_option options[] = {
    RN_INT(conv, out, NULL, "Output channels, or `classes`.", .range = SIZE_RANGE),
    RN_INTS(conv, kernel, NULL,
            "A side or height x width, for each frame; or frames x height x width.",
            .range = "[1, 4096]"),
    RN_INTS(conv, stride, "1", "Likewise.", .range = "[1, 4096]"),
    RN_INTS(conv, pad, "0", "Zeros added on each side.", .range = "[0, 4096]"),
    RN_INT(conv, groups, "1", "Splits the channels into this many convolutions.",
           .range = SIZE_RANGE),
    RN_BOOL(conv, bias, "yes", "Add a learnt bias."),
    INIT_OPTION(conv),
    FROM_OPTION(conv),
    RN_OPTIONS_END,
};

static window_options window_of(const conv *conv)
{
    return (window_options){conv->kernel, conv->stride, conv->pad, false};
}

static rn_status check(graph *self, layer *layer)
{
    (void)self;
    const window_options window = window_of(layer->options);

    if (!window.kernel.count || !window.stride.count)
        return refuse("kernel and stride cannot be empty");
    return check_window(&window);
}

rn_conv conv_geometry(const node *node)
{
    const conv *conv = node->layer->options;
    const window_options window = window_of(conv);
    const rn_extent in = node->in[0]->out.extent;

    return (rn_conv){.in = in,
                     .out = node->out.extent,
                     .window = window_over(in, &window),
                     .groups = conv->groups,
                     .add_to_dx = node->adds[0]};
}

static rn_status shape(graph *self, node *node)
{
    (void)self;
    const conv *conv = node->layer->options;
    const window_options window = window_of(conv);
    const int64_t channels = node->out.extent.c;

    if (channels % conv->groups || conv->out % conv->groups)
        return refuse("%" PRId64 " groups must divide both its %" PRId64 " input and %" PRId64
                      " output channels",
                      conv->groups, channels, conv->out);
    node->out.extent.c = conv->out;
    return slide(&window, &node->out);
}

static rn_status declare(graph *self, layer *layer, const node *node)
{
    const conv *conv = layer->options;
    const rn_conv op = conv_geometry(node);
    const int64_t *kernel = op.window.kernel;
    const rn_extent filters = {conv->out, kernel[0], kernel[1], kernel[2], op.in.c / op.groups};
    const int rank = conv->kernel.count == 3 ? 5 : 4;

    return declare_weights(self, layer, filters, rank, conv->bias, conv->init);
}

static needs conv_needs(const graph *self, const node *node)
{
    const rn_conv op = conv_geometry(node);
    const int64_t products = rn_taps(&op.window) * (op.in.c / op.groups);

    return (needs){.input_for_backward = true,
                   .forward_scratch = BACKEND(self, conv_scratch, &op, false),
                   .backward_scratch = BACKEND(self, conv_scratch, &op, true),
                   .flops = 2 * (double)rn_volume(op.out) * (double)products};
}

static rn_status conv_forward(graph *self, node *node)
{
    rn_conv op = conv_geometry(node);

    op.x = data_of(self, node->in[0]);
    op.weight = weights_at(node->layer, 0);
    op.bias = weights_at(node->layer, 1);
    op.y = data_of(self, node);
    op.scratch = address(self, &node->forward_scratch);
    BACKEND(self, conv_forward, &op);
    return RN_OK;
}

static rn_status conv_backward(graph *self, node *node)
{
    rn_conv op = conv_geometry(node);

    op.x = data_of(self, node->in[0]);
    op.weight = weights_at(node->layer, 0);
    op.dy = gradient_of(self, node);
    op.dx = input_gradient(self, node, 0);
    op.dweight = gradients_at(node->layer, 0);
    op.dbias = gradients_at(node->layer, 1);
    op.scratch = address(self, &node->backward_scratch);
    BACKEND(self, conv_backward, &op);
    return RN_OK;
}

const layer_type conv_layer = {
    .name = "conv",
    .summary = "Convolution.",
    .options = options,
    .options_size = sizeof(conv),
    .check = check,
    .shape = shape,
    .declare = declare,
    .needs = conv_needs,
    .forward = conv_forward,
    .backward = conv_backward,
    .can_add_to_gradient = true,
};
