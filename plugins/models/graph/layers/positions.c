#include "layers.h"
#include "plugins/operations/embedding.h"

typedef struct {
    rn_ints grid;
    int64_t prefix;
    bool antialias;
    double std;
} positions;

static const rn_option options[] = {
    RN_INTS(positions, grid, NULL, "The grid that they are learnt for: a side, or height x width.",
            .range = "[1, 4096]"),
    RN_INT(positions, prefix, "0", "Tokens before the grid's, such as a class token.",
           .range = "[0, 4096]"),
    RN_BOOL(positions, antialias, "no", "Resize them as timm does, and not as transformers does."),
    RN_REAL(positions, std, "0.02", "The deviation of their first values.", .range = "[0, 100]"),
    RN_OPTIONS_END,
};

static rn_status check(const layer *layer)
{
    const int64_t sides = ((const positions *)layer->options)->grid.count;

    return sides == 1 || sides == 2 ? RN_OK : refuse("grid is one number, or two such as 14x20");
}

static rn_status find_shape(const layer *layer, shape *out, const shape *more)
{
    const int64_t prefix = ((const positions *)layer->options)->prefix;
    const int64_t on_grid = out->grid[0] * out->grid[1];

    (void)more;
    TRY(require_tokens(out));
    if (!on_grid || prefix + on_grid != out->extent.w)
        return refuse("its input has %" PRId64 " tokens, of which %" PRId64
                      " are a map's, but its prefix is %" PRId64,
                      out->extent.w, on_grid, prefix);
    return out->grid_start == prefix
               ? RN_OK
               : refuse("the map's tokens must come last; put the others first, as in "
                        "`concat from=cls_token with=patches axis=tokens`");
}

static rn_embedding geometry(const node *node)
{
    const positions *positions = node->layer->options;
    const shape *shape = &node->shape;

    return (rn_embedding){.sequences = shape->extent.n * shape->extent.t,
                          .channels = shape->extent.c,
                          .prefix = positions->prefix,
                          .learnt = {positions->grid.items[0], LAST(positions->grid)},
                          .grid = {shape->grid[0], shape->grid[1]},
                          .antialias = positions->antialias};
}

static rn_status declare(pool *pool, layer *layer, const node *node)
{
    const rn_embedding op = geometry(node);
    const int64_t size[] = {1, op.prefix + op.learnt[0] * op.learnt[1], op.channels};
    const initializer first = {TRUNCATED_NORMAL, ((const positions *)layer->options)->std};

    if (is_too_large((rn_extent){1, 1, 1, size[1], size[2]}))
        return refuse("its weights are too large for any memory");
    return add_parameter(pool, layer,
                         (parameter){.tensor.value = rn_array(NULL, RN_F32, 3, size),
                                     .operand = "weight",
                                     .has_layers_name = true,
                                     .initializer = first});
}

static void describe(const node *node, const pass *pass, void *op)
{
    (void)pass;
    *(rn_embedding *)op = geometry(node);
}

/* An exported model has one size of input, so the embeddings are resized here. */
static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const rn_kernel *reference = &rn_embedding_operation.reference;
    const int64_t size[] = {1, node->shape.extent.w, node->shape.extent.c};
    rn_embedding op = geometry(node);
    const char *name = NULL;
    rn_tensor learnt;

    TRY(find_values(onnx, parameter_of(node, "weight"), &learnt));
    op.sequences = 1;
    op.weight = learnt.data;
    NEED((op.x.f32 = NEW(memory_of(onnx), size[1] * size[2], float)) &&
         (op.y.f32 = NEW(memory_of(onnx), size[1] * size[2], float)) &&
         (op.scratch = NEW(memory_of(onnx), reference->room(NULL, &op).forward_scratch, char)));
    reference->forward(NULL, &op);
    const rn_tensor resized = rn_array(op.y.f32, RN_F32, 3, size);

    TRY(add_constant(onnx, &resized, &name));
    return APPLY(onnx, x, "Add", .inputs[1] = name);
}

LAYER_TYPE(
    positions,
    .summary = "Adds learnt position embeddings to tokens, resized bicubically to their grid.",
    OPTIONS(options, positions), .check = check, .shape = find_shape, .declare = declare,
    .operation = &rn_embedding_operation, .describe = describe, .to_onnx = to_onnx);
