/* Maps are channels-last and PyTorch flattens channels first, so this is a transposition. */
#include "layers.h"
#include "plugins/operations/transpose.h"

typedef struct {
    bool per_frame;
} flatten;

static const rn_option options[] = {
    RN_BOOL(flatten, per_frame, "no", "Make a row of each frame of a clip, for `consensus`."),
    RN_OPTIONS_END,
};

static rn_status find_shape(const layer *layer, shape *out, const shape *more)
{
    const bool per_frame = ((const flatten *)layer->options)->per_frame;
    const rn_extent in = out->extent;
    const int64_t rows = per_frame ? in.t : 1;

    (void)more;
    if (per_frame)
        TRY(require_frames(out));
    *out =
        (shape){{in.n, rows, 1, 1, in.t / rows * in.h * in.w * in.c}, ROW, .has_frames = per_frame};
    return RN_OK;
}

/* Rows and tokens have their channels last in PyTorch too. */
static bool is_in_order(const node *node, const pass *pass)
{
    (void)pass;
    return node->in[0]->shape.form != MAP;
}

static void describe(const node *node, const pass *pass, void *op)
{
    const rn_extent out = node->shape.extent;
    const int64_t columns = input_extent(node, 0).c;

    (void)pass;
    *(rn_transpose *)op =
        (rn_transpose){.count = rn_positions(out), .rows = out.c / columns, .columns = columns};
}

static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    TRY(set_folded(onnx, x, node->shape.has_frames || x->shape->form != MAP));
    return APPLY(onnx, x, "Reshape", .constants = {INTEGERS(-1, node->shape.extent.c)});
}

LAYER_TYPE(flatten, .summary = "Makes each sample one row, in PyTorch's order.",
           OPTIONS(options, flatten), .shape = find_shape, .operation = &rn_transpose_operation,
           .describe = describe, .passes_through = is_in_order, .to_onnx = to_onnx);
