#include "plugins/operations/conv.h"
#include "product.h"
#include "window.h"

typedef struct {
    product_options product;
    int64_t out, groups;
    rn_ints kernel, stride, pad;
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
    PRODUCT_OPTIONS,
    RN_OPTIONS_END,
};

static window_options window_of(const conv *conv)
{
    return (window_options){conv->kernel, conv->stride, conv->pad, false};
}

static rn_status check(const layer *layer)
{
    const window_options window = window_of(layer->options);

    if (!window.kernel.count || !window.stride.count)
        return refuse("kernel and stride cannot be empty");
    return check_window(&window);
}

static rn_status find_shape(const layer *layer, shape *out, const shape *more)
{
    const conv *conv = layer->options;
    const window_options window = window_of(conv);
    const int64_t channels = out->extent.c;

    (void)more;
    if (channels % conv->groups || conv->out % conv->groups)
        return refuse("%" PRId64 " groups must divide both its %" PRId64 " input and %" PRId64
                      " output channels",
                      conv->groups, channels, conv->out);
    out->extent.c = conv->out;
    return slide(&window, out);
}

static rn_conv geometry(const node *node)
{
    const conv *conv = node->layer->options;
    const window_options window = window_of(conv);
    const rn_extent in = input_extent(node, 0);

    return (rn_conv){.in = in,
                     .out = node->shape.extent,
                     .window = window_over(in, &window),
                     .groups = conv->groups};
}

bool is_grouped(const layer *layer)
{
    return layer->type->operation == &rn_conv_operation &&
           ((const conv *)layer->options)->groups > 1;
}

static bool spans_time(const layer *layer)
{
    return ((const conv *)layer->options)->kernel.count == 3;
}

static rn_status declare(pool *pool, layer *layer, const node *node)
{
    const rn_conv op = geometry(node);
    const int64_t *kernel = op.window.kernel;
    const rn_extent filters = {op.out.c, kernel[0], kernel[1], kernel[2], op.in.c / op.groups};

    return declare_product(pool, layer, filters, spans_time(layer) ? 5 : 4);
}

static void describe(const node *node, const pass *pass, void *op)
{
    (void)pass;
    *(rn_conv *)op = geometry(node);
}

static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const rn_conv conv = geometry(node);
    onnx_node op = sliding_operator("Conv", &conv.window, spans_time(node->layer));

    op.attributes[AFTER_WINDOW] = (attribute){"group", .integer = conv.groups};
    TRY(set_folded(onnx, x, !spans_time(node->layer)));
    return apply_with_weights(onnx, node, x, op);
}

LAYER_TYPE(conv, .summary = "Convolution.", OPTIONS(options, conv), .check = check,
           .shape = find_shape, .declare = declare, .operation = &rn_conv_operation,
           .describe = describe, .to_onnx = to_onnx, .starts_stage = true);
