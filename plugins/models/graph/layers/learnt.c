/* Layers that are a learnt tensor, which has the layer's own name in a weights file. */
#include "layers.h"
#include "plugins/operations/binary.h"

static rn_status add_tensor(pool *pool, layer *layer, rn_tensor value, initializer first)
{
    return add_parameter(
        pool, layer,
        (parameter){
            .tensor.value = value, .operand = "b", .has_layers_name = true, .initializer = first});
}

/* ---- scale ---- */

typedef struct {
    double value;
} scale;

static const rn_option scale_options[] = {
    RN_REAL(scale, value, "1", "The factors' first value."),
    RN_OPTIONS_END,
};

static rn_status declare_scale(pool *pool, layer *layer, const node *node)
{
    return add_tensor(pool, layer, rn_vector(NULL, RN_F32, node->shape.extent.c),
                      (initializer){CONSTANT, ((const scale *)layer->options)->value});
}

static void describe_scale(const node *node, const pass *pass, void *op)
{
    const rn_extent e = node->shape.extent;

    (void)pass;
    *(rn_binary *)op = (rn_binary){e, {1, 1, 1, 1, e.c}, e, .multiplies = true, .learns_b = true};
}

static rn_status scale_to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    return apply_with_vector(onnx, x, "Mul", parameter_of(node, "b"));
}

LAYER_TYPE(scale, .summary = "Multiplies each channel by a learnt factor.",
           OPTIONS(scale_options, scale), .declare = declare_scale,
           .operation = &rn_binary_operation, .describe = describe_scale, .is_cheap = always_cheap,
           .to_onnx = scale_to_onnx);

/* ---- tensor ---- */

typedef struct {
    int64_t tokens, width;
    double std;
} tensor;

static const rn_option tensor_options[] = {
    RN_INT(tensor, tokens, "1", "How many tokens it has.", .range = SIZE_RANGE),
    RN_INT(tensor, width, "", "Their channels. Unset, as many as its input has.",
           .range = SIZE_RANGE),
    RN_REAL(tensor, std, "0.02", "The deviation of its first values.", .range = "[0, 100]"),
    RN_OPTIONS_END,
};

static rn_status tensor_shape(const layer *layer, shape *out, const shape *more)
{
    const tensor *tensor = layer->options;
    const rn_extent in = out->extent;

    (void)more;
    *out = (shape){{in.n, in.t, 1, tensor->tokens, tensor->width ? tensor->width : in.c},
                   TOKENS,
                   .has_frames = out->has_frames};
    return RN_OK;
}

static rn_status declare_tensor(pool *pool, layer *layer, const node *node)
{
    const rn_extent e = node->shape.extent;

    return add_tensor(pool, layer, rn_array(NULL, RN_F32, 3, (int64_t[]){1, e.w, e.c}),
                      (initializer){TRUNCATED_NORMAL, ((const tensor *)layer->options)->std});
}

/* Nothing plus the tensor: the input says only how many samples there are. */
static void describe_tensor(const node *node, const pass *pass, void *op)
{
    const rn_extent e = node->shape.extent;

    (void)pass;
    *(rn_binary *)op = (rn_binary){.of_b = {1, 1, 1, e.w, e.c}, .out = e, .learns_b = true};
}

static rn_status tensor_to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const parameter *learnt = parameter_of(node, "b");
    rn_tensor values;

    TRY(set_folded(onnx, x, true));
    onnx_value size = *x;

    TRY(APPLY(onnx, &size, "Shape"));
    TRY(APPLY(onnx, &size, "Slice", .constants = {INTEGERS(0), INTEGERS(1)}));
    TRY(APPLY(onnx, &size, "Concat", .constants = {INTEGERS(1, 1)},
              .attributes = {{"axis", .integer = 0}}));
    x->name = learnt->tensor.name;
    TRY(find_values(onnx, learnt, &values));
    TRY(add_constant(onnx, &values, &x->name));
    return APPLY(onnx, x, "Expand", .inputs[1] = size.name);
}

LAYER_TYPE(tensor,
           .summary = "Learnt tokens that are the same for every sample, such as a class token.",
           OPTIONS(tensor_options, tensor), .shape = tensor_shape, .declare = declare_tensor,
           .operation = &rn_binary_operation, .describe = describe_tensor,
           .to_onnx = tensor_to_onnx);
