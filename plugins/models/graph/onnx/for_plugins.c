#include "for_plugins.h"

#include "core/base/tensor.h"

#include <runner/loss.h>
#include <runner/onnx.h>

typedef struct writer {
    rn_onnx public; /* first, for its functions to find the rest */
    translator *translator;
    rn_status status;
} writer;

static rn_status copy_attribute(pool *pool, const rn_onnx_attribute *theirs, attribute *ours)
{
    *ours = (attribute){.name = pool_format(pool, "%s", theirs->name)};
    NEED(ours->name);
    if (theirs->type == RN_REAL_ATTRIBUTE) {
        ours->real = theirs->real;
        ours->is_real = true;
    } else if (theirs->type == RN_INT_ATTRIBUTE)
        ours->integer = theirs->integers[0];
    else if (theirs->type == RN_INTS_ATTRIBUTE && theirs->count > 0 &&
             theirs->count <= RN_MAX_RANK) {
        ours->list.count = (size_t)theirs->count;
        memcpy(ours->list.items, theirs->integers, sizeof theirs->integers);
    } else
        return fail("the attribute '%s' has an unknown type or an impossible count", ours->name);
    return RN_OK;
}

static rn_status add_operator(translator *onnx, const rn_onnx_operator *theirs, const char **output)
{
    pool *pool = memory_of(onnx);
    onnx_node ours = {.type = pool_format(pool, "%s", theirs->type ? theirs->type : "")};
    onnx_value x = {.name = theirs->inputs[0]};

    NEED(ours.type);
    if (!x.name)
        return fail("the operator '%s' has no input", ours.type);
    memcpy(ours.inputs, theirs->inputs, sizeof theirs->inputs);
    for (size_t i = 0; i < COUNT(theirs->attributes) && theirs->attributes[i].name; i++)
        TRY(copy_attribute(pool, &theirs->attributes[i], &ours.attributes[i]));
    TRY(apply(onnx, &x, ours));
    *output = x.name;
    return RN_OK;
}

static const char *write_operator(rn_onnx *public, const rn_onnx_operator *operator)
{
    writer *self = (writer *)public;
    const char *output = "";

    if (self->status == RN_OK)
        self->status = add_operator(self->translator, operator, & output);
    return output;
}

static rn_status add_copy(translator *onnx, const rn_tensor *values, const char **name)
{
    rn_tensor copy;

    TRY(check_tensor(values));
    if (values->device != RN_HOST || (values->dtype != RN_F32 && values->dtype != RN_I64))
        return fail("a constant is of RN_F32 or RN_I64, in host memory");
    TRY(fetch_tensor(NULL, memory_of(onnx), values, &copy));
    return add_constant(onnx, &copy, name);
}

static const char *write_constant(rn_onnx *public, const rn_tensor *values)
{
    writer *self = (writer *)public;
    const char *name = NULL;

    if (self->status == RN_OK)
        self->status = add_copy(self->translator, values, &name);
    return name ? name : "";
}

static writer writer_for(translator *onnx)
{
    return (writer){{.size = sizeof(rn_onnx), .apply = write_operator, .constant = write_constant},
                    onnx,
                    RN_OK};
}

static rn_status finish(const writer *self, activity outer, const char *output, onnx_value *x)
{
    x->name = output;
    return leave_plugin(outer, self->status != RN_OK ? self->status : output ? RN_OK : RN_INVALID);
}

rn_status plugin_layer_to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const layer *layer = node->layer;
    writer self = writer_for(onnx);
    const char **weight = self.public.weights;

    for (int input = 0; input < node->input_count; input++) {
        *x = onnx_input(onnx, node, input);
        TRY(set_folded(onnx, x, true));
        self.public.inputs[input] = x->name;
    }
    EACH(each, layer->parameters) {
        rn_tensor values;

        *weight = (*each)->tensor.name;
        TRY(find_values(onnx, *each, &values));
        TRY(add_constant(onnx, &values, weight++));
    }
    const activity outer = enter_instance(layer->instance, "to_onnx");

    x->folded = true;
    return finish(
        &self, outer,
        layer->type->plugin->to_onnx(&layer->instance->handle, layer->first_plan, &self.public), x);
}

rn_status link_to_onnx(translator *onnx, rn_live_instance *loss, onnx_value *x)
{
    const rn_loss_descriptor *calls = loss->calls;
    writer self = writer_for(onnx);

    if (!calls->log_scores)
        return APPLY(onnx, x, loss->handle.run->task == RN_MULTI_LABEL ? "Sigmoid" : "Softmax",
                     .output = "scores");
    if (!calls->to_onnx)
        return refuse(
            "the loss '%s' turns logits into scores in its own way, and cannot write that in ONNX",
            calls->name);
    const activity outer = enter_instance(loss, "to_onnx");

    self.public.inputs[0] = x->name;
    TRY(finish(&self, outer, calls->to_onnx(&loss->handle, &self.public), x));
    return APPLY(onnx, x, "Identity", .output = "scores");
}
