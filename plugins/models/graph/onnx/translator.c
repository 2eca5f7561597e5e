#include "translator.h"

#include "for_plugins.h"

struct translator {
    pool *pool;
    graph graph;
    const rn_onnx_request *request;
    rn_live_instance *loss;
    onnx *file;
    const char *scope;
    onnx_value *outputs; /* by node */
    int constants;
};

pool *memory_of(translator *self)
{
    return self->pool;
}

rn_status apply(translator *self, onnx_value *x, onnx_node op)
{
    op.inputs[0] = x->name;
    return onnx_add_node(self->file, self->scope, &op, &x->name);
}

onnx_value onnx_input(const translator *self, const node *node, int input)
{
    return self->outputs[node->in[input] - self->graph.items];
}

static size_t rank_of(const onnx_value *x)
{
    const size_t of_a_frame[] = {[ROW] = 2, [TOKENS] = 3, [MAP] = 4};

    return of_a_frame[x->shape->form] + (x->shape->has_frames && !x->folded);
}

int64_t channel_axis(const onnx_value *x)
{
    return x->shape->form == TOKENS ? 2 : 1;
}

rn_status regroup(translator *self, onnx_value *x, bool folded)
{
    const rn_extent e = x->shape->extent;
    integers shape =
        folded ? (integers)INTEGERS(-1, e.c, e.h, e.w) : (integers)INTEGERS(-1, e.t, e.c, e.h, e.w);

    shape.count -= x->shape->form == ROW ? 2 : 0;
    return APPLY(self, x, "Reshape", .constants = {shape});
}

rn_status set_folded(translator *self, onnx_value *x, bool folded)
{
    const integers swapped = {x->shape->form == ROW ? 3 : 5, {0, 2, 1, 3, 4}};

    if (!x->shape->has_frames || x->folded == folded)
        return RN_OK;
    if (x->shape->form == TOKENS)
        return refuse("ONNX export cannot mix the tokens of a clip's frames");
    x->folded = folded;
    if (!folded)
        TRY(regroup(self, x, false));
    TRY(APPLY(self, x, "Transpose", .attributes = {{"perm", .list = swapped}}));
    return folded ? regroup(self, x, true) : RN_OK;
}

rn_status find_values(const translator *self, const parameter *parameter, rn_tensor *values)
{
    if (!parameter)
        return fail("its to_onnx asks for a parameter that it has not declared");
    const char *name = parameter->tensor.name;
    const rn_tensor *found = self->request->weight(self->request->context, name);

    if (!found || found->dtype != RN_F32 ||
        rn_elements(found) != rn_elements(&parameter->tensor.value))
        return fail("expected %s as float32", name);
    *values = *found;
    return RN_OK;
}

/* A tensor that is named as its layer might otherwise be taken for `logits`, say. */
rn_status add_constant(translator *self, const rn_tensor *values, const char **name)
{
    if (*name && same(*name, self->scope))
        NEED(*name = pool_format(self->pool, "%s/weight", self->scope));
    if (!*name)
        NEED(*name = pool_format(self->pool, "%s/constant_%d", self->scope, self->constants++));
    return onnx_add_tensor(self->file, *name, values);
}

rn_status apply_with_weights(translator *self, const node *node, onnx_value *x, onnx_node op)
{
    const char **input = op.inputs + 1;

    EACH_PARAMETER(each, node) {
        rn_tensor values;

        *input = (*each)->tensor.name;
        TRY(find_values(self, *each, &values));
        TRY(add_constant(self, &values, input++));
    }
    return apply(self, x, op);
}

static rn_status apply_with_floats(translator *self, onnx_value *x, const char *type,
                                   const char *name, float *floats, int64_t count)
{
    const int64_t rank = count == 1 ? 1 : (int64_t)rank_of(x) - channel_axis(x);
    const rn_tensor values = rn_array(floats, RN_F32, rank, (int64_t[]){count, 1, 1, 1});

    TRY(add_constant(self, &values, &name));
    return APPLY(self, x, type, .inputs[1] = name);
}

rn_status apply_with_vector(translator *self, onnx_value *x, const char *type,
                            const parameter *vector)
{
    rn_tensor values;

    TRY(find_values(self, vector, &values));
    return apply_with_floats(self, x, type, vector->tensor.name, values.data, rn_elements(&values));
}

static rn_status apply_with_numbers(translator *self, onnx_value *x, const char *type,
                                    const char *name, const double *numbers, int64_t count)
{
    float *floats = NEW(self->pool, count, float);

    NEED(floats);
    for (int64_t i = 0; i < count; i++)
        floats[i] = (float)numbers[i];
    return apply_with_floats(self, x, type, name, floats, count);
}

rn_status apply_with_number(translator *self, onnx_value *x, const char *type, double number)
{
    return apply_with_numbers(self, x, type, NULL, &number, 1);
}

rn_status leave_as_it_is(translator *self, const node *node, onnx_value *x)
{
    (void)self, (void)node, (void)x;
    return RN_OK;
}

static rn_status translate(translator *self, const node *node)
{
    onnx_value *x = &self->outputs[node - self->graph.items];

    if (!node->type->to_onnx)
        return refuse("'%s' cannot be exported to ONNX", node->type->name);
    *x = onnx_input(self, node, 0);
    self->scope = node->layer->name;
    TRY(node->type->to_onnx(self, node, x));
    x->shape = &node->shape;
    return RN_OK;
}

static rn_status begin(translator *self, onnx_value *x)
{
    const rn_onnx_request *request = self->request;

    *x = (onnx_value){.name = "pixels", .shape = &self->graph.items->shape};
    self->scope = "input";
    TRY(onnx_add_port(self->file, true, x->name, request->input,
                      "Channels first, from 0 to 255. The graph normalises them."));
    TRY(apply_with_numbers(self, x, "Sub", "mean", request->mean, x->shape->extent.c));
    return apply_with_numbers(self, x, "Div", "std", request->std, x->shape->extent.c);
}

static rn_status end(translator *self, onnx_value *x, bool has_head)
{
    const rn_tensor like = view_of_shape(x->shape, NULL, RN_F32, RN_HOST);
    const rn_run_info *run = self->loss->handle.run;

    self->scope = "output";
    TRY(APPLY(self, x, "Identity", .output = has_head ? "logits" : "features"));
    TRY(onnx_add_port(self->file, false, x->name, &like,
                      has_head ? "One for each class." : "The model's pooled output."));
    if (!has_head)
        return RN_OK;
    if (run->task == RN_REGRESSION) {
        TRY(apply_with_numbers(self, x, "Mul", "target_std", run->target_std, run->classes));
        TRY(apply_with_numbers(self, x, "Add", "target_mean", run->target_mean, run->classes));
        TRY(APPLY(self, x, "Identity", .output = "values"));
        return onnx_add_port(self->file, false, x->name, &like,
                             "Each number, in the data's units.");
    }
    TRY(link_to_onnx(self, self->loss, x));
    return onnx_add_port(self->file, false, x->name, &like, "The probability of each class.");
}

static rn_status translate_graph(translator *self, definition *layers, attachments *hooks)
{
    const rn_onnx_request *request = self->request;
    graph *graph = &self->graph;

    TRY(compile(graph, layers, hooks));
    TRY(infer_shapes(graph, request->input, layers->spec->classes));
    NEED(self->outputs = NEW(self->pool, graph->count, onnx_value));
    TRY(onnx_new(self->pool, &self->file));
    TRY(begin(self, self->outputs));
    for (const node *node = graph->items + 1; node <= last_node(graph); node++)
        TRY(blame(node->layer, translate(self, node)));
    TRY(end(self, &self->outputs[graph->count - 1], layers->spec->classes > 0));
    for (int64_t i = 0; i < request->keys.count; i++)
        TRY(onnx_add_property(self->file, request->keys.items[i], request->values.items[i]));
    return RN_OK;
}

rn_status write_onnx(definition *layers, attachments *hooks, rn_live_instance *loss,
                     const rn_onnx_request *request, FILE *out)
{
    translator self = {.pool = layers->pool, .request = request, .loss = loss};
    const rn_status status = translate_graph(&self, layers, hooks);

    free_graph(&self.graph);
    return status == RN_OK ? onnx_write(self.file, out) : status;
}
