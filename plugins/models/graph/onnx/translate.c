/* Each layer in ONNX's operators.
 *
 * A clip's values are N x C x T x H x W, or else folded into NT x C x H x W, so that layers which
 * treat each frame by itself become the 2-D operators that every runtime is fast at. The rows of
 * `flatten per_frame=yes` are the same without H and W. */
#include "translate.h"

#include "../layers/layers.h"
#include "onnx.h"

typedef struct operand {
    const char *name;
    const value *value;
    bool folded;
} operand;

typedef struct translator {
    graph *graph;
    const rn_onnx_request *request;
    onnx *file;
    const char *scope;
    operand *outputs; /* by node */
} translator;

/* Gives `x` to the operation as its first input, and puts the result in its place. */
static rn_status apply(translator *self, operand *x, operation op)
{
    op.inputs[0] = x->name;
    return onnx_add_operation(self->file, self->scope, &op, &x->name);
}

#define APPLY(self, x, ...) apply(self, x, (operation){.type = __VA_ARGS__})

static bool has_frames(const value *value)
{
    return value->rank == 3 || value->rank == 5;
}

/* Reshapes to a free axis, then T unless `folded`, then C, then H and W if there are any. */
static rn_status regroup(translator *self, operand *x, bool folded)
{
    const rn_extent e = x->value->extent;
    integers shape =
        folded ? (integers)INTEGERS(-1, e.c, e.h, e.w) : (integers)INTEGERS(-1, e.t, e.c, e.h, e.w);

    shape.count -= x->value->rank == 3 ? 2 : 0;
    return APPLY(self, x, "Reshape", .constants = {shape});
}

static rn_status set_folded(translator *self, operand *x, bool folded)
{
    const integers swapped = {(size_t)x->value->rank, {0, 2, 1, 3, 4}};

    if (!has_frames(x->value) || x->folded == folded)
        return RN_OK;
    x->folded = folded;
    if (!folded)
        TRY(regroup(self, x, false));
    TRY(APPLY(self, x, "Transpose", .attributes = {{"perm", .list = swapped}}));
    return folded ? regroup(self, x, true) : RN_OK;
}

/* A layer's parameters come in the order that its operator takes them in. */
static rn_status apply_with_weights(translator *self, const node *node, operand *x, operation op)
{
    for (int i = 0; i < node->layer->parameter_count; i++) {
        const char *name = node->layer->parameters[i]->shown.name;
        const rn_tensor *values = self->request->weight(self->request->context, name);

        if (!values || values->dtype != RN_F32)
            return fail("expected %s as float32", name);
        TRY(onnx_add_tensor(self->file, op.inputs[i + 1] = name, values));
    }
    return apply(self, x, op);
}

static operation sliding(const char *type, const rn_window *window, bool in_time)
{
    const size_t axes = in_time ? 3 : 2, first = 3 - axes;
    integers kernel = {.count = axes}, strides = {.count = axes}, pads = {.count = 2 * axes};

    for (size_t i = 0; i < axes; i++) {
        kernel.items[i] = window->kernel[first + i];
        strides.items[i] = window->stride[first + i];
        pads.items[i] = pads.items[axes + i] = window->pad[first + i];
    }
    return (operation){type, .attributes = {{"kernel_shape", .list = kernel},
                                            {"strides", .list = strides},
                                            {"pads", .list = pads}}};
}

enum { AFTER_WINDOW = 3 }; /* the first attribute that `sliding` leaves free */

static rn_status conv(translator *self, const node *node, operand *x)
{
    const rn_conv geometry = conv_geometry(node);
    const bool in_time = node->layer->parameters[0]->shown.value.rank == 5;
    operation op = sliding("Conv", &geometry.window, in_time);

    op.attributes[AFTER_WINDOW] = (attribute){"group", .integer = geometry.groups};
    TRY(set_folded(self, x, !in_time));
    return apply_with_weights(self, node, x, op);
}

static rn_status pooling(translator *self, const node *node, operand *x)
{
    const rn_extent in = x->value->extent;
    const rn_window window = pool_window(node->layer, in);
    const bool in_time = has_frames(x->value) && (window.kernel[0] > 1 || window.stride[0] > 1);
    const bool padded = window.pad[0] || window.pad[1] || window.pad[2];
    const bool average = node->type == &avgpool_layer;
    operation op = sliding(average ? "AveragePool" : "MaxPool", &window, in_time);

    TRY(set_folded(self, x, !in_time));
    if (!padded && rn_taps(&window) == (in_time ? in.t : 1) * in.h * in.w)
        return APPLY(self, x, average ? "GlobalAveragePool" : "GlobalMaxPool");
    if (average)
        op.attributes[AFTER_WINDOW] = (attribute){"count_include_pad", .integer = 1};
    return apply(self, x, op);
}

static rn_status batchnorm(translator *self, const node *node, operand *x)
{
    const attribute epsilon = {"epsilon", .real = norm_eps(node->layer)};

    return apply_with_weights(self, node, x,
                              (operation){"BatchNormalization", .attributes = {epsilon}});
}

static rn_status linear(translator *self, const node *node, operand *x)
{
    TRY(set_folded(self, x, true));
    return apply_with_weights(self, node, x,
                              (operation){"Gemm", .attributes = {{"transB", .integer = 1}}});
}

static rn_status relu(translator *self, const node *node, operand *x)
{
    (void)node;
    return APPLY(self, x, "Relu");
}

static rn_status flatten(translator *self, const node *node, operand *x)
{
    TRY(set_folded(self, x, has_frames(&node->out) || x->value->rank == 3));
    return APPLY(self, x, "Reshape", .constants = {INTEGERS(-1, node->out.extent.c)});
}

static rn_status add(translator *self, const node *node, operand *x)
{
    operand other = self->outputs[node->in[1] - self->graph->nodes];

    TRY(set_folded(self, &other, x->folded));
    return APPLY(self, x, "Add", .inputs[1] = other.name);
}

/* With a blank frame at either end, each group of channels is a slice that starts elsewhere. */
static rn_status shift(translator *self, const node *node, operand *x)
{
    const rn_extent e = x->value->extent;
    const int64_t fold = shift_fold(node);
    const int64_t bounds[] = {0, fold, 2 * fold, e.c}, starts[] = {2, 0, 1};
    operation join = {"Concat", .attributes = {{"axis", .integer = 2}}};

    TRY(set_folded(self, x, true));
    TRY(APPLY(self, x, "Reshape", .constants = {INTEGERS(-1, e.t, e.c, e.h * e.w)}));
    TRY(APPLY(self, x, "Pad", .constants = {INTEGERS(0, 1, 0, 0, 0, 1, 0, 0)}));
    for (int group = 0, parts = 0; group < 3; group++) {
        operand part = *x;

        if (bounds[group] == bounds[group + 1])
            continue;
        TRY(APPLY(self, &part, "Slice",
                  .constants = {INTEGERS(starts[group], bounds[group]),
                                INTEGERS(starts[group] + e.t, bounds[group + 1]), INTEGERS(1, 2)}));
        join.inputs[parts++] = part.name;
    }
    TRY(onnx_add_operation(self->file, self->scope, &join, &x->name));
    return regroup(self, x, true);
}

static rn_status consensus(translator *self, const node *node, operand *x)
{
    (void)node;
    TRY(set_folded(self, x, true));
    TRY(regroup(self, x, false));
    return APPLY(self, x, "ReduceMean",
                 .attributes = {{"axes", .list = INTEGERS(1)}, {"keepdims", .integer = 0}});
}

static const struct {
    const layer_type *type;
    rn_status (*translate)(translator *, const node *, operand *); /* NULL: it changes nothing */
} translations[] = {
    {&conv_layer, conv},       {&batchnorm_layer, batchnorm}, {&relu_layer, relu},
    {&maxpool_layer, pooling}, {&avgpool_layer, pooling},     {&dropout_layer, NULL},
    {&flatten_layer, flatten}, {&linear_layer, linear},       {&add_layer, add},
    {&shift_layer, shift},     {&consensus_layer, consensus},
};

static rn_status translate(translator *self, const node *node)
{
    operand *x = &self->outputs[node - self->graph->nodes];

    *x = self->outputs[node->in[0] - self->graph->nodes];
    self->scope = node->layer->name;
    for (size_t i = 0; i < sizeof translations / sizeof translations[0]; i++)
        if (translations[i].type == node->type) {
            if (translations[i].translate)
                TRY(translations[i].translate(self, node, x));
            x->value = &node->out;
            return RN_OK;
        }
    return refuse("'%s' cannot be exported to ONNX", node->type->name);
}

static rn_status apply_by_channel(translator *self, operand *x, const char *type, const char *name,
                                  const double *given)
{
    const int64_t shape[] = {x->value->extent.c, 1, 1, 1};
    float *floats = host_memory(self->graph, (size_t)shape[0] * sizeof *floats);
    const rn_tensor values = rn_array(floats, RN_F32, x->value->rank - 1, shape);

    if (!floats)
        return RN_FAILED;
    for (int64_t c = 0; c < shape[0]; c++)
        floats[c] = (float)given[c];
    TRY(onnx_add_tensor(self->file, name, &values));
    return APPLY(self, x, type, .inputs[1] = name);
}

static rn_status begin(translator *self, operand *x)
{
    *x = (operand){.name = "pixels", .value = &self->graph->nodes->out};
    self->scope = "input";
    TRY(onnx_add_port(self->file, true, x->name, self->request->input,
                      "Channels first, from 0 to 255. The graph normalises them."));
    TRY(apply_by_channel(self, x, "Sub", "mean", self->request->mean));
    return apply_by_channel(self, x, "Div", "std", self->request->std);
}

static rn_status end(translator *self, operand *x)
{
    const rn_tensor like = view_of(self->graph, last_node(self->graph), NULL, RN_F32);

    self->scope = "output";
    TRY(APPLY(self, x, "Identity", .output = "logits"));
    TRY(onnx_add_port(self->file, false, x->name, &like, "One for each class."));
    TRY(APPLY(self, x, "Softmax", .output = "scores"));
    return onnx_add_port(self->file, false, x->name, &like, "The probability of each class.");
}

rn_status write_onnx(rn_model *model, const rn_onnx_request *request, FILE *out)
{
    graph *graph = rn_state(model);
    translator self = {.graph = graph, .request = request};

    TRY(compile(graph, false));
    TRY(infer_shapes(graph, request->input, false));
    self.outputs = host_memory(graph, (size_t)graph->node_count * sizeof(operand));
    TRY(self.outputs ? onnx_new(graph, &self.file) : RN_FAILED);
    TRY(begin(&self, self.outputs));
    for (const node *node = graph->nodes + 1; node <= last_node(graph); node++)
        TRY(blame(node->layer, translate(&self, node)));
    TRY(end(&self, &self.outputs[graph->node_count - 1]));
    for (int64_t i = 0; i < request->keys.count; i++)
        TRY(onnx_add_property(self.file, request->keys.items[i], request->values.items[i]));
    return onnx_write(self.file, out);
}
