#include "layers.h"
#include "plugins/operations/layer_norm.h"

typedef struct {
    double eps;
} layernorm;

static const rn_option options[] = {
    RN_REAL(layernorm, eps, "1e-5", "Added to the variance.", .range = "(0, inf)"),
    RN_OPTIONS_END,
};

static double eps_of(const node *node)
{
    return ((const layernorm *)node->layer->options)->eps;
}

static rn_status declare(pool *pool, layer *layer, const node *node)
{
    TRY(add_vector(pool, layer, "weight", node->shape.extent.c, 1));
    return add_vector(pool, layer, "bias", node->shape.extent.c, 0);
}

static void describe(const node *node, const pass *pass, void *op)
{
    const rn_extent e = node->shape.extent;

    (void)pass;
    *(rn_layer_norm *)op =
        (rn_layer_norm){.rows = rn_positions(e), .channels = e.c, .eps = (float)eps_of(node)};
}

/* In the steps that runtimes recognise as a layer norm. */
static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const onnx_node mean = {"ReduceMean",
                            .attributes = {{"axes", .list = INTEGERS(channel_axis(x))}}};
    onnx_value measure = *x;

    TRY(apply(onnx, &measure, mean));
    TRY(APPLY(onnx, x, "Sub", .inputs[1] = measure.name));
    measure = *x;
    TRY(apply_with_number(onnx, &measure, "Pow", 2));
    TRY(apply(onnx, &measure, mean));
    TRY(apply_with_number(onnx, &measure, "Add", eps_of(node)));
    TRY(APPLY(onnx, &measure, "Sqrt"));
    TRY(APPLY(onnx, x, "Div", .inputs[1] = measure.name));
    TRY(apply_with_vector(onnx, x, "Mul", parameter_of(node, "weight")));
    return apply_with_vector(onnx, x, "Add", parameter_of(node, "bias"));
}

LAYER_TYPE(layernorm, .summary = "Normalises the channels of each row, token or position of a map.",
           OPTIONS(options, layernorm), .declare = declare, .operation = &rn_layer_norm_operation,
           .describe = describe, .is_cheap = always_cheap, .to_onnx = to_onnx,
           .starts_stage = true);
