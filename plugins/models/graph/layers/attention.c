#include "plugins/operations/attention.h"
#include "layers.h"

#include <math.h>

typedef struct {
    int64_t heads;
} attention;

static const rn_option options[] = {
    RN_INT(attention, heads, NULL, "How many heads share the channels.", .range = SIZE_RANGE),
    RN_OPTIONS_END,
};

static int64_t heads_of(const layer *layer)
{
    return ((const attention *)layer->options)->heads;
}

static rn_status find_shape(const layer *layer, shape *out, const shape *more)
{
    (void)more;
    TRY(require_tokens(out));
    if (out->extent.c % (3 * heads_of(layer)))
        return refuse("its %" PRId64 " channels do not divide into a query, a key and a value for "
                      "each of %" PRId64 " heads; put `linear out=3x` before it",
                      out->extent.c, heads_of(layer));
    out->extent.c /= 3;
    return RN_OK;
}

static void describe(const node *node, const pass *pass, void *op)
{
    const rn_extent in = input_extent(node, 0);
    const int64_t heads = heads_of(node->layer);

    (void)pass;
    *(rn_attention *)op = (rn_attention){in.n * in.t, in.w, heads, in.c / 3 / heads,
                                         .first_only = fused_layer(node, "pick")};
}

/* Each of q, k and v is 1 x N x heads x tokens x width. */
static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const rn_extent e = node->shape.extent;
    const int64_t heads = heads_of(node->layer), width = e.c / heads;

    TRY(APPLY(onnx, x, "Reshape", .constants = {INTEGERS(-1, e.w, 3, heads, width)}));
    TRY(APPLY(onnx, x, "Transpose", .attributes = {{"perm", .list = INTEGERS(2, 0, 3, 1, 4)}}));
    onnx_value key = *x, value = *x;

    TRY(APPLY(onnx, x, "Gather", .constants = {INTEGERS(0)}));
    TRY(APPLY(onnx, &key, "Gather", .constants = {INTEGERS(1)}));
    TRY(APPLY(onnx, &value, "Gather", .constants = {INTEGERS(2)}));
    TRY(APPLY(onnx, &key, "Transpose", .attributes = {{"perm", .list = INTEGERS(0, 1, 2, 4, 3)}}));
    TRY(apply_with_number(onnx, x, "Mul", 1 / sqrt((double)width)));
    TRY(APPLY(onnx, x, "MatMul", .inputs[1] = key.name));
    TRY(APPLY(onnx, x, "Softmax"));
    TRY(APPLY(onnx, x, "MatMul", .inputs[1] = value.name));
    TRY(APPLY(onnx, x, "Transpose", .attributes = {{"perm", .list = INTEGERS(0, 1, 3, 2, 4)}}));
    return APPLY(onnx, x, "Reshape", .constants = {INTEGERS(-1, e.w, e.c)});
}

LAYER_TYPE(
    attention,
    .summary = "Multi-head self-attention. Each token holds its query, key and value side by side.",
    OPTIONS(options, attention), .shape = find_shape, .operation = &rn_attention_operation,
    .describe = describe, .to_onnx = to_onnx);
