/* The layer types that plugins bring: the host's side of <runner/layer.h>. */
#include "../loans.h"
#include "../onnx/for_plugins.h"
#include "layers.h"

_Static_assert((int)ROW == RN_ROW && (int)TOKENS == RN_TOKENS && (int)MAP == RN_MAP,
               "one order of forms");

static rn_status start(const rn_instances *instances, layer *layer)
{
    return instances->start(instances, layer->type->plugin, layer->name, layer->options,
                            &layer->instance);
}

/* ---- Shapes and weights ---- */

static rn_shape shown_shape(const shape *shape)
{
    const rn_extent e = shape->extent;

    return (rn_shape){shape->form, e.t, e.h, e.w, e.c};
}

static rn_status check_plan(const layer *layer, const rn_layer_plan *plan, const shape *input)
{
    const rn_shape out = plan->output;

    if (MIN(MIN(out.frames, out.height), MIN(out.width, out.channels)) < 1 || plan->saved < 0 ||
        (double)plan->saved * (double)input->extent.n > 0x1p44 ||
        (out.frames > 1 && !input->has_frames))
        return refuse("it planned an impossible size");
    if (out.form < RN_ROW || out.form > RN_MAP || (out.form != RN_MAP && out.height > 1) ||
        (out.form == RN_ROW && out.width > 1))
        return refuse("a row has a height and a width of 1, and tokens have a height of 1");
    for (int i = 0; layer->first_plan && i < RN_MAX_WEIGHTS; i++)
        if (memcmp(plan->weights[i].shape, layer->first_plan->weights[i].shape,
                   sizeof plan->weights->shape) != 0)
            return refuse("its weights depend on the size of its input, which has changed");
    return RN_OK;
}

static rn_status ask_for_plan(const layer *layer, const shape *first, const shape *more,
                              rn_layer_plan *plan)
{
    const rn_layer_descriptor *calls = layer->type->plugin;

    *plan = (rn_layer_plan){sizeof *plan, layer->input_count, .output = shown_shape(first)};
    for (int input = 0; input < layer->input_count; input++)
        plan->inputs[input] = shown_shape(input ? &more[input - 1] : first);
    const activity outer = enter_instance(layer->instance, "plan");
    const rn_status status = calls->plan ? calls->plan(&layer->instance->handle, plan) : RN_OK;

    *current_activity() = outer; /* whoever asks names the layer and its line */
    if (status != RN_OK && !*reason())
        explain("its plan failed, and gave no reason");
    return status == RN_OK        ? check_plan(layer, plan, first)
           : status == RN_INVALID ? status
                                  : RN_FAILED;
}

static rn_status plan_of(const node *node, rn_layer_plan *plan)
{
    shape inputs[MAX_INPUTS] = {0};

    for (int input = 0; input < node->input_count; input++)
        inputs[input] = node->in[input]->shape;
    return ask_for_plan(node->layer, inputs, inputs + 1, plan);
}

static rn_status find_shape(const layer *layer, shape *out, const shape *more)
{
    const shape in = *out;
    rn_layer_plan plan;

    TRY(ask_for_plan(layer, &in, more, &plan));
    const rn_shape wanted = plan.output;
    const bool joins_frames =
        wanted.form == RN_ROW && wanted.frames == 1 && (in.form != ROW || in.extent.t > 1);

    out->extent =
        (rn_extent){in.extent.n, wanted.frames, wanted.height, wanted.width, wanted.channels};
    out->form = (form)wanted.form;
    out->has_frames &= !joins_frames;
    if (out->form != TOKENS || wanted.width != in.extent.h * in.extent.w)
        out->grid[0] = out->grid[1] = out->grid_start = 0;
    else if (in.form == MAP) {
        out->grid[0] = in.extent.h;
        out->grid[1] = in.extent.w;
    }
    return RN_OK;
}

static rn_status declare_weight(pool *pool, layer *layer, const rn_layer_weight *weight)
{
    static const char name_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    static const int fills[] = {
        [RN_FILL_CONSTANT] = CONSTANT, [RN_FILL_UNIFORM] = UNIFORM, [RN_FILL_NORMAL] = NORMAL};
    const char *name = pool_format(pool, "%s", weight->name);
    int64_t rank = 0, long_axes = 0;
    double values = 1;

    NEED(name);
    for (; rank < (int64_t)COUNT(weight->shape) && weight->shape[rank] > 0; rank++) {
        long_axes += weight->shape[rank] > 1;
        values *= (double)weight->shape[rank];
    }
    if (!*name || name[strspn(name, name_characters)] || find_parameter(layer, name))
        return refuse("each weight needs its own name of letters, digits, '_' and '.', unlike '%s'",
                      name);
    if (!rank || values > 0x1p40 || (size_t)weight->fill >= COUNT(fills) ||
        !isfinite(weight->scale))
        return refuse("its weight '%s' has no shape, too large a one, or an unknown fill", name);
    return add_parameter(
        pool, layer,
        (parameter){.tensor = {.role = weight->is_buffer ? RN_BUFFER : RN_PARAMETER,
                               .value = rn_array(NULL, RN_F32, rank, weight->shape)},
                    .operand = name,
                    .is_matrix =
                        long_axes > 1 && !weight->is_buffer && !(weight->flags & RN_NO_MATRIX),
                    .initializer = {fills[weight->fill], weight->scale}});
}

static rn_status declare(pool *pool, layer *layer, const node *node)
{
    rn_layer_plan *plan = NEW(pool, 1, rn_layer_plan);

    NEED(plan);
    TRY(plan_of(node, plan));
    layer->first_plan = plan;
    for (int i = 0; i < RN_MAX_WEIGHTS && plan->weights[i].name; i++)
        TRY(declare_weight(pool, layer, &plan->weights[i]));
    return RN_OK;
}

/* ---- Running it ---- */

/* Later passes and micro-batches move a buffer on before `backward` reads it. So its values wait
 * behind the layer's saved ones. */
static size_t waiting_floats(const parameter *weight, const pass *pass)
{
    return pass->training && weight->tensor.role == RN_BUFFER
               ? (size_t)rn_elements(&weight->tensor.value)
               : 0;
}

static void hand_over_buffers(const node *node, const pass *pass, bool forward, rn_layer_call *call)
{
    size_t at = (size_t)(call->plan->saved * call->samples);
    rn_operand_data *weight = call->weights;

    EACH(each, node->layer->parameters) {
        const size_t count = waiting_floats(*each, pass);

        if (count && forward)
            memcpy(call->saved + at, weight->values, count * sizeof(float));
        else if (count)
            weight->values = call->saved + at;
        at += count;
        weight++;
    }
}

static needs needs_of(const node *node, const pass *pass)
{
    needs all = {.keeps_output = true};
    rn_layer_plan plan;

    for (int input = 0; input < node->input_count; input++)
        all.keeps_input[input] = all.adds_to_gradient[input] = true;
    if (plan_of(node, &plan) == RN_OK) /* as it was when the shape was found */
        all.room.saved = (size_t)(plan.saved * node->shape.extent.n) * sizeof(float);
    EACH(each, node->layer->parameters)
        all.room.saved += waiting_floats(*each, pass) * sizeof(float);
    return all;
}

static rn_status borrow_values(loans *loans, const node *node, const pass *pass, bool forward,
                               rn_layer_call *call)
{
    const loan_terms results = forward ? TO_WRITE : TO_READ;
    const bool moves = forward && pass->training && !is_at_rest(node->layer);
    rn_operand_data *weight = call->weights;

    for (int i = 0; i < node->input_count; i++)
        TRY(borrow(loans, data_of(pass, node->in[i]), output_bytes(node->in[i]), TO_READ,
                   &call->inputs[i].values));
    EACH(each, node->layer->parameters) {
        const rn_tensor *value = &(*each)->tensor.value;
        const loan_terms terms = (*each)->tensor.role != RN_BUFFER ? TO_READ
                                 : moves                           ? TO_CHANGE
                                                                   : TO_SPOIL;

        TRY(borrow(loans, value->data, (size_t)rn_elements(value) * sizeof(float), terms,
                   &weight++->values));
    }
    TRY(borrow(loans, address(pass, &node->buffers.saved), node->buffers.saved.bytes, results,
               &call->saved));
    return borrow(loans, data_of(pass, node), output_bytes(node), results, &call->output.values);
}

static rn_status borrow_gradients(loans *loans, const node *node, const pass *pass,
                                  rn_layer_call *call)
{
    rn_operand_data *weight = call->weights;

    for (int i = 0; i < node->input_count; i++)
        TRY(borrow(loans, input_gradient(pass, node, i), output_bytes(node->in[i]),
                   node->adds[i] ? TO_CHANGE : TO_ADD_TO, &call->inputs[i].gradient));
    EACH(each, node->layer->parameters)
        TRY(borrow(loans, weight_gradient(pass, *each),
                   (size_t)rn_elements(&(*each)->tensor.value) * sizeof(float), TO_CHANGE,
                   &weight++->gradient));
    return borrow(loans, gradient_of(pass, node), output_bytes(node), TO_READ,
                  &call->output.gradient);
}

static rn_status call_plugin(loans *loans, const node *node, const pass *pass, bool forward)
{
    const rn_layer_descriptor *calls = node->type->plugin;
    rn_live_instance *instance = node->layer->instance;
    rn_layer_plan plan;
    rn_layer_call call = {.size = sizeof call,
                          .plan = &plan,
                          .samples = node->shape.extent.n,
                          .training = pass->training,
                          .threads = pass->device->backend->threads,
                          .step = pass->request.step,
                          .first = first_sample(pass)};

    TRY(blame(node->layer, plan_of(node, &plan)));
    TRY(borrow_values(loans, node, pass, forward, &call));
    if (!forward) {
        TRY(borrow_gradients(loans, node, pass, &call));
        hand_over_buffers(node, pass, false, &call);
    }
    const activity outer = enter_instance(instance, forward ? "forward" : "backward");

    TRY(leave_plugin(outer,
                     (forward ? calls->forward : calls->backward)(&instance->handle, &call)));
    if (forward)
        hand_over_buffers(node, pass, true, &call);
    return RN_OK;
}

static rn_status forward(const node *node, const pass *pass)
{
    loans loans = {.device = pass->device};

    return end_loans(&loans, call_plugin(&loans, node, pass, true));
}

static rn_status backward(const node *node, const pass *pass)
{
    loans loans = {.device = pass->device};

    return end_loans(&loans, call_plugin(&loans, node, pass, false));
}

/* ---- The type ---- */

rn_status find_plugin_type(definition *layers, const char *name, const layer_type **found,
                           rn_texts *known)
{
    const rn_instances *instances = layers->spec->instances;
    const void *descriptor;
    int options = 0;

    EACH(type, layers->plugin_types)
        if (same((*found = *type)->name, name))
            return RN_OK;
    *found = NULL;
    TRY(instances->find_layer(instances, name, &descriptor, known));
    if (!descriptor)
        return RN_OK;
    const rn_layer_descriptor *calls = descriptor;
    layer_type *type = NEW(layers->pool, 1, layer_type);

    NEED(type);
    while (calls->options[options].name)
        options++;
    if (options > MAX_LAYER_OPTIONS)
        return refuse("'%s' has more than a layer's limit of %d options", name, MAX_LAYER_OPTIONS);
    *type = (layer_type){.name = name,
                         .summary = calls->summary,
                         .options = calls->options,
                         .options_size = calls->state_size,
                         .shape = find_shape,
                         .declare = declare,
                         .needs = needs_of,
                         .forward = forward,
                         .backward = backward,
                         .to_onnx = calls->to_onnx ? plugin_layer_to_onnx : NULL,
                         .plugin = calls,
                         .start = start};
    APPEND(layers->pool, layers->plugin_types, *found = type);
    return RN_OK;
}
