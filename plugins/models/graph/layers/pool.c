/* Max and average pooling, and the consensus of a clip's frames, which is an average over time. */
#include "plugins/operations/pool.h"
#include "window.h"

static const rn_option options[] = {
    RN_INTS(window_options, kernel, "", "As for conv. Unset, the whole input.",
            .range = "[1, 16384]"),
    RN_INTS(window_options, stride, "", "Likewise. Unset, the kernel.", .range = "[1, 16384]"),
    RN_INTS(window_options, pad, "0", "Added on each side; at most half the kernel.",
            .range = "[0, 8192]"),
    RN_BOOL(window_options, per_frame, "no",
            "With no kernel, pool each frame of a clip by itself."),
    RN_OPTIONS_END,
};

static bool takes_maximum(const layer *layer)
{
    return same(layer->type->name, "maxpool");
}

static rn_status check(const layer *layer)
{
    return check_window(layer->options);
}

rn_window pool_window(const layer *layer, rn_extent in)
{
    return window_over(in, layer->type->options ? layer->options : &(window_options){0});
}

static rn_status find_shape(const layer *layer, shape *out, const shape *more)
{
    const rn_window window = pool_window(layer, out->extent);

    (void)more;
    for (int axis = 0; axis < 3; axis++)
        if (2 * window.pad[axis] > window.kernel[axis])
            return refuse("its padding is more than half its kernel");
    if (takes_maximum(layer) && rn_taps(&window) > RN_MAX_POOL_TAPS)
        return refuse("max pooling covers at most %d positions", RN_MAX_POOL_TAPS);
    return slide(layer->options, out);
}

static void describe(const node *node, const pass *pass, void *op)
{
    const rn_extent in = input_extent(node, 0);

    (void)pass;
    *(rn_pool *)op = (rn_pool){.in = in,
                               .out = node->shape.extent,
                               .window = pool_window(node->layer, in),
                               .average = !takes_maximum(node->layer),
                               .backward_follows = node->needs_gradient};
}

static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const rn_extent in = x->shape->extent;
    const rn_window window = pool_window(node->layer, in);
    const bool in_time = x->shape->has_frames && (window.kernel[0] > 1 || window.stride[0] > 1);
    const bool padded = window.pad[0] || window.pad[1] || window.pad[2];
    const bool average = !takes_maximum(node->layer);
    onnx_node op = sliding_operator(average ? "AveragePool" : "MaxPool", &window, in_time);

    TRY(set_folded(onnx, x, !in_time));
    if (!padded && rn_taps(&window) == (in_time ? in.t : 1) * in.h * in.w)
        return APPLY(onnx, x, average ? "GlobalAveragePool" : "GlobalMaxPool");
    if (average)
        op.attributes[AFTER_WINDOW] = (attribute){"count_include_pad", .integer = 1};
    return apply(onnx, x, op);
}

#define POOLING \
    OPTIONS(options, window_options), .check = check, .shape = find_shape, \
                                      .operation = &rn_pool_operation, .describe = describe, \
                                      .to_onnx = to_onnx

LAYER_TYPE(maxpool, .summary = "Max pooling, over at most 255 positions.", POOLING);
LAYER_TYPE(avgpool, .summary = "Average pooling; padding counts as zeros.", POOLING);

static rn_status consensus_shape(const layer *layer, shape *out, const shape *more)
{
    (void)layer, (void)more;
    if (out->form != ROW || !out->has_frames)
        return refuse("it takes a row for each frame, as `flatten per_frame=yes` gives");
    out->extent.t = 1;
    out->has_frames = false;
    return RN_OK;
}

static rn_status consensus_to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    (void)node;
    TRY(set_folded(onnx, x, true));
    TRY(regroup(onnx, x, false));
    return APPLY(onnx, x, "ReduceMean",
                 .attributes = {{"axes", .list = INTEGERS(1)}, {"keepdims", .integer = 0}});
}

LAYER_TYPE(consensus, .summary = "The mean of the rows of a clip's frames.",
           .shape = consensus_shape, .operation = &rn_pool_operation, .describe = describe,
           .to_onnx = consensus_to_onnx);
