#include "plugins/operations/concat.h"
#include "layers.h"

enum { ALONG_CHANNELS, ALONG_TOKENS };

typedef struct {
    rn_texts with;
    int32_t axis;
} concat;

static const rn_option options[] = {
    RN_TEXTS(concat, with, NULL, "The earlier layers that come after its input, up to seven."),
    RN_CHOICE(concat, axis, "channels", "What it makes more of.", .choices = "channels, tokens"),
    RN_OPTIONS_END,
};

_Static_assert((int)MAX_INPUTS <= (int)RN_MAX_PARTS && (int)MAX_INPUTS <= (int)MAX_OPERANDS,
               "each input is a part");

static bool joins_tokens(const layer *layer)
{
    return ((const concat *)layer->options)->axis == ALONG_TOKENS;
}

static rn_status find_shape(const layer *layer, shape *out, const shape *more)
{
    int64_t *length = joins_tokens(layer) ? &out->extent.w : &out->extent.c;

    if (joins_tokens(layer))
        TRY(require_tokens(out));
    for (const shape *part = more; part < more + layer->input_count - 1; part++) {
        rn_extent e = part->extent;
        int64_t *its_length = joins_tokens(layer) ? &e.w : &e.c;

        if (part->grid[0] && !out->grid[0]) {
            memcpy(out->grid, part->grid, sizeof out->grid);
            out->grid_start = part->grid_start + (joins_tokens(layer) ? out->extent.w : 0);
        }
        *its_length = *length += *its_length;
        if (part->form != out->form || part->has_frames != out->has_frames ||
            !same_extent(e, out->extent))
            return refuse("its inputs must be alike but for the number of their %s",
                          joins_tokens(layer) ? "tokens" : "channels");
    }
    return RN_OK;
}

static void describe(const node *node, const pass *pass, void *arguments)
{
    const rn_extent out = node->shape.extent;
    const bool tokens = joins_tokens(node->layer);
    rn_concat *op = arguments;

    (void)pass;
    op->rows = tokens ? out.n * out.t : rn_positions(out);
    for (int input = 0; input < node->input_count; input++)
        op->widths[input] =
            input_extent(node, input).c * (tokens ? input_extent(node, input).w : 1);
}

static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const int64_t axis = joins_tokens(node->layer) ? 1 : channel_axis(x);
    onnx_node op = {"Concat", .attributes = {{"axis", .integer = axis}}};

    for (int input = 1; input < node->input_count; input++) {
        onnx_value part = onnx_input(onnx, node, input);

        TRY(set_folded(onnx, &part, x->folded));
        op.inputs[input] = part.name;
    }
    return apply(onnx, x, op);
}

LAYER_TYPE(concat, .summary = "Joins its input and other layers' outputs.",
           OPTIONS(options, concat), .shape = find_shape, .operation = &rn_concat_operation,
           .describe = describe, .to_onnx = to_onnx);
