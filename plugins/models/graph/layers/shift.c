/* TSM's temporal shift: lets a 2-D network see the frames before and after, at no arithmetic. */
#include "plugins/operations/shift.h"
#include "layers.h"

typedef struct {
    int64_t div;
} shift;

static const rn_option options[] = {
    RN_INT(shift, div, "8", "One such part of the channels moves each way.", .range = "[2, 1e9]"),
    RN_OPTIONS_END,
};

static int64_t fold_of(const node *node)
{
    return node->shape.extent.c / ((const shift *)node->layer->options)->div;
}

static rn_status find_shape(const layer *layer, shape *out, const shape *more)
{
    (void)layer, (void)more;
    return require_frames(out);
}

static void describe(const node *node, const pass *pass, void *op)
{
    (void)pass;
    *(rn_shift *)op = (rn_shift){.extent = node->shape.extent, .fold = fold_of(node)};
}

/* With a blank frame at either end, each group of channels is a slice that starts elsewhere. */
static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const rn_extent e = x->shape->extent;
    const int64_t fold = fold_of(node);
    const int64_t bounds[] = {0, fold, 2 * fold, e.c}, starts[] = {2, 0, 1};
    onnx_node join = {"Concat", .attributes = {{"axis", .integer = 2}}};

    if (x->shape->form == TOKENS)
        return refuse("a shift of tokens cannot be exported to ONNX");
    TRY(set_folded(onnx, x, true));
    TRY(APPLY(onnx, x, "Reshape", .constants = {INTEGERS(-1, e.t, e.c, e.h * e.w)}));
    TRY(APPLY(onnx, x, "Pad", .constants = {INTEGERS(0, 1, 0, 0, 0, 1, 0, 0)}));
    for (int group = 0, parts = 0; group < 3; group++) {
        onnx_value part = *x;

        if (bounds[group] == bounds[group + 1])
            continue;
        TRY(APPLY(onnx, &part, "Slice",
                  .constants = {INTEGERS(starts[group], bounds[group]),
                                INTEGERS(starts[group] + e.t, bounds[group + 1]), INTEGERS(1, 2)}));
        join.inputs[parts++] = part.name;
    }
    x->name = join.inputs[0];
    TRY(apply(onnx, x, join));
    return regroup(onnx, x, true);
}

LAYER_TYPE(
    shift,
    .summary = "Takes some channels from a clip's next frame, and as many from the previous one.",
    OPTIONS(options, shift), .shape = find_shape, .operation = &rn_shift_operation,
    .describe = describe, .to_onnx = to_onnx, .starts_stage = true);
