#include "plugins/operations/linear.h"
#include "product.h"

typedef struct {
    product_options product;
    int64_t out;
    bool pointwise;
} linear;

static const rn_option options[] = {
    RN_INT(linear, out, NULL, "Outputs, or `classes`.", .range = SIZE_RANGE),
    PRODUCT_OPTIONS,
    RN_BOOL(linear, pointwise, "no",
            "Take a map, and treat the channels at each position by themselves."),
    RN_OPTIONS_END,
};

static rn_status find_shape(const layer *layer, shape *out, const shape *more)
{
    const linear *linear = layer->options;
    const parameter *weight = find_parameter(layer, "weight");
    const int64_t inputs = out->extent.c;
    const int64_t declared =
        weight ? rn_whole_of(&weight->tensor.value, &weight->tensor.placement).shape[1] : inputs;

    (void)more;
    if (out->form == MAP && !linear->pointwise)
        return refuse("its input has a height and a width; put a flatten layer before it, or set "
                      "pointwise=yes");
    if (declared != inputs)
        return refuse("it has %" PRId64 " inputs and gets %" PRId64
                      " at this size; only a model with global pooling takes other sizes",
                      declared, inputs);
    out->extent.c = linear->out;
    return RN_OK;
}

static rn_status declare(pool *pool, layer *layer, const node *node)
{
    const rn_extent filters = {node->shape.extent.c, 1, 1, 1, input_extent(node, 0).c};

    return declare_product(pool, layer, filters, 2);
}

static rn_drop_path path_of(const node *node, const pass *pass)
{
    const layer *path = fused_layer(node, "droppath");

    if (!path || !pass->training)
        return (rn_drop_path){0};
    const rn_dropout samples = dropped_samples(path, node, pass);

    return (rn_drop_path){samples.run / node->shape.extent.c, samples.rate, samples.key};
}

static void describe(const node *node, const pass *pass, void *op)
{
    *(rn_linear *)op = (rn_linear){.rows = rn_positions(node->shape.extent),
                                   .inputs = input_extent(node, 0).c,
                                   .outputs = node->shape.extent.c,
                                   .activation = activation_of(node),
                                   .scales = fused_layer(node, "scale"),
                                   .has_residual = fused_layer(node, "add"),
                                   .path = path_of(node, pass)};
}

/* Tokens have their channels last, as MatMul wants, and for a map it is a 1 x 1 convolution. */
static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const parameter *weight = parameter_of(node, "weight"), *bias = parameter_of(node, "bias");
    onnx_value matrix = {.name = weight->tensor.name};
    rn_tensor values;

    TRY(set_folded(onnx, x, true));
    if (node->shape.form == ROW)
        return apply_with_weights(onnx, node, x,
                                  (onnx_node){"Gemm", .attributes = {{"transB", .integer = 1}}});
    TRY(find_values(onnx, weight, &values));
    TRY(add_constant(onnx, &values, &matrix.name));
    if (node->shape.form == TOKENS)
        TRY(APPLY(onnx, &matrix, "Transpose"));
    else
        TRY(APPLY(onnx, &matrix, "Reshape",
                  .constants = {INTEGERS(node->shape.extent.c, -1, 1, 1)}));
    TRY(APPLY(onnx, x, node->shape.form == TOKENS ? "MatMul" : "Conv", .inputs[1] = matrix.name));
    return bias ? apply_with_vector(onnx, x, "Add", bias) : RN_OK;
}

LAYER_TYPE(linear, .summary = "A fully connected layer, for a row or for each token.",
           OPTIONS(options, linear), .shape = find_shape, .declare = declare,
           .operation = &rn_linear_operation, .describe = describe, .to_onnx = to_onnx,
           .starts_stage = true);
