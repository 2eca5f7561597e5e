/* From a map to tokens, and from tokens to a row. */
#include "layers.h"
#include "plugins/operations/token_mean.h"

/* A map's channels are last already, so its positions are the tokens as they lie. */
static rn_status tokens_shape(const layer *layer, shape *out, const shape *more)
{
    const rn_extent in = out->extent;

    (void)layer, (void)more;
    TRY(require_map(out));
    *out =
        (shape){{in.n, in.t, 1, in.h * in.w, in.c}, TOKENS, out->has_frames, .grid = {in.h, in.w}};
    return RN_OK;
}

static rn_status tokens_to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const rn_extent e = node->shape.extent;

    TRY(set_folded(onnx, x, true));
    TRY(APPLY(onnx, x, "Reshape", .constants = {INTEGERS(-1, e.c, e.w)}));
    return APPLY(onnx, x, "Transpose", .attributes = {{"perm", .list = INTEGERS(0, 2, 1)}});
}

LAYER_TYPE(tokens, .summary = "Makes a token of each position of a map, row by row.",
           .shape = tokens_shape, .passes_through = in_every_pass, .to_onnx = tokens_to_onnx);

typedef struct {
    int64_t first, count;
} pick;

static const rn_option options[] = {
    RN_INT(pick, first, "0", "The first token to take.", .range = "[0, 1e9]"),
    RN_INT(pick, count, "", "How many. Unset, all the rest.", .range = SIZE_RANGE),
    RN_OPTIONS_END,
};

static rn_span picked(const layer *layer, int64_t tokens)
{
    const pick *pick = layer->options;

    return (rn_span){pick->first, pick->count ? pick->count : MAX(1, tokens - pick->first)};
}

static rn_status pick_shape(const layer *layer, shape *out, const shape *more)
{
    const rn_extent in = out->extent;
    const rn_span tokens = picked(layer, in.w);

    (void)more;
    TRY(require_tokens(out));
    if (tokens.first + tokens.count > in.w)
        return refuse("it needs %" PRId64 " tokens, and its input has %" PRId64,
                      tokens.first + tokens.count, in.w);
    *out = (shape){{in.n, in.t, 1, 1, in.c}, ROW, .has_frames = out->has_frames};
    return RN_OK;
}

static void describe(const node *node, const pass *pass, void *op)
{
    const rn_extent in = input_extent(node, 0);
    const rn_span tokens = picked(node->layer, in.w);

    (void)pass;
    *(rn_token_mean *)op =
        (rn_token_mean){in.n * in.t, in.w, in.c, tokens.first, .count = tokens.count};
}

static rn_status pick_to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const rn_span tokens = picked(node->layer, input_extent(node, 0).w);

    TRY(APPLY(
        onnx, x, "Slice",
        .constants = {INTEGERS(tokens.first), INTEGERS(tokens.first + tokens.count), INTEGERS(1)}));
    return APPLY(onnx, x, "ReduceMean",
                 .attributes = {{"axes", .list = INTEGERS(1)}, {"keepdims", .integer = 0}});
}

LAYER_TYPE(pick,
           .summary = "The mean of some tokens, as a row. With count=1 it is the class token.",
           OPTIONS(options, pick), .shape = pick_shape, .operation = &rn_token_mean_operation,
           .describe = describe, .to_onnx = pick_to_onnx);

bool picks_class_token(const layer *layer)
{
    const pick *pick = layer->options;

    return layer->type == &pick_layer && pick->first == 0 && pick->count == 1;
}
