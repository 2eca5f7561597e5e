/* Adding and multiplying two layers' outputs. An axis of one value is repeated to fit the other. */
#include "plugins/operations/binary.h"
#include "layers.h"

typedef struct {
    const char *with;
    bool broadcast;
} binary;

static const rn_option options[] = {
    RN_TEXT(binary, with, NULL, "An earlier layer, or `input`."),
    RN_BOOL(binary, broadcast, "yes", "Repeat an axis of size 1 in either input to fit the other."),
    RN_OPTIONS_END,
};

static bool multiplies(const layer *layer)
{
    return same(layer->type->name, "multiply");
}

static bool broadcast(int64_t *size, int64_t other)
{
    const bool fits = *size == other || *size == 1 || other == 1;

    *size = MAX(*size, other);
    return fits;
}

static rn_status refuse_sizes(const layer *layer, const shape *a, const shape *b)
{
    const rn_extent one = a->extent, other = b->extent;
    const char *verb = layer->type->name, *link = multiplies(layer) ? "by" : "to";

    if (one.t != other.t)
        return refuse("it cannot %s %" PRId64 " frames %s %" PRId64, verb, other.t, link, one.t);
    if (a->form == TOKENS || b->form == TOKENS)
        return refuse("it cannot %s %" PRId64 " x %" PRId64 " %s %" PRId64 " x %" PRId64
                      " (tokens x channels)",
                      verb, other.w, other.c, link, one.w, one.c);
    return refuse("it cannot %s %" PRId64 " x %" PRId64 " x %" PRId64 " %s %" PRId64 " x %" PRId64
                  " x %" PRId64 " (channels x height x width)",
                  verb, other.c, other.h, other.w, link, one.c, one.h, one.w);
}

/* It is the same with the inputs swapped, as fusion may have them. */
static rn_status find_shape(const layer *layer, shape *out, const shape *other)
{
    const bool has_frames = out->has_frames || other->has_frames;
    const rn_extent a = out->extent, b = other->extent;
    rn_extent both = a;

    if (out->form != other->form && out->form != ROW && other->form != ROW)
        return refuse("it cannot combine tokens with a map");
    if (!((const binary *)layer->options)->broadcast && !same_extent(a, b))
        return refuse_sizes(layer, out, other);
    if (!broadcast(&both.t, b.t) || !broadcast(&both.h, b.h) || !broadcast(&both.w, b.w) ||
        !broadcast(&both.c, b.c))
        return refuse_sizes(layer, out, other);
    if (other->form != ROW && (out->form == ROW || b.w > a.w || (b.w == a.w && !out->grid[0])))
        *out = *other;
    out->extent = both;
    out->has_frames = has_frames;
    return RN_OK;
}

static void describe(const node *node, const pass *pass, void *op)
{
    (void)pass;
    *(rn_binary *)op = (rn_binary){input_extent(node, 0), input_extent(node, 1), node->shape.extent,
                                   .multiplies = multiplies(node->layer)};
}

/* Gives `x` as many axes as the output has. */
static rn_status align(translator *onnx, onnx_value *x, const shape *out, bool folded)
{
    const rn_extent e = x->shape->extent;
    const bool has_time_axis = out->has_frames && !folded;
    integers axes = has_time_axis ? (integers)INTEGERS(-1, e.c, e.t, e.h, e.w)
                                  : (integers)INTEGERS(-1, e.c, e.h, e.w);

    TRY(set_folded(onnx, x, folded));
    x->folded = folded;
    if (x->shape->form == out->form && x->shape->has_frames == out->has_frames)
        return RN_OK;
    axes.count -= out->form == ROW ? 2 : 0;
    return APPLY(onnx, x, "Reshape",
                 .constants = {out->form == TOKENS ? (integers)INTEGERS(-1, e.w, e.c) : axes});
}

static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    onnx_value other = onnx_input(onnx, node, 1);
    const bool same_frames = x->shape->extent.t == other.shape->extent.t;
    const bool folded = same_frames && (x->folded || node->shape.form == TOKENS);

    TRY(align(onnx, x, &node->shape, folded));
    TRY(align(onnx, &other, &node->shape, folded));
    return APPLY(onnx, x, multiplies(node->layer) ? "Mul" : "Add", .inputs[1] = other.name);
}

#define BINARY \
    OPTIONS(options, binary), .shape = find_shape, .operation = &rn_binary_operation, \
                              .describe = describe, .to_onnx = to_onnx

LAYER_TYPE(add,
           .summary = "A residual connection: the sum of its input and another layer's output.",
           BINARY);
/* It keeps both inputs anyway. */
LAYER_TYPE(multiply, .summary = "A gate: the product of its input and another layer's output.",
           .is_cheap = always_cheap, BINARY);
