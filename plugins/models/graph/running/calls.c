#include "calls.h"

static bool passes_through(const node *node, const pass *pass)
{
    return node->type->passes_through && node->type->passes_through(node, pass);
}

static rn_operands describe(const node *node, const pass *pass, rn_arguments *arguments)
{
    memset(arguments, 0, node->type->operation->size);
    node->type->describe(node, pass, arguments);
    return node->type->operation->operands(arguments);
}

/* A mistake here is a programmer's, and would otherwise read or write past an array. */
static rn_status check_count(const rn_operand *operand, int64_t count)
{
    return operand->count == count
               ? RN_OK
               : fail("its operand %s has %lld values, but the layer has %lld", operand->name,
                      (long long)operand->count, (long long)count);
}

static rn_status check_weight(const node *node, const rn_operand *operand)
{
    const parameter *weight = parameter_of(node, operand->name);

    if (!weight)
        return operand->optional || !operand->count
                   ? RN_OK
                   : fail("it has declared no parameter for its operand %s", operand->name);
    return check_count(operand, rn_elements(&weight->tensor.value));
}

/* An operand that has no values takes no input, and an input may serve for its shape alone. */
static bool takes_an_input(const rn_operand *operand, const node *node, int input)
{
    return operand->role == RN_INPUT && input < node->input_count &&
           (operand->count > 0 || node->shape.extent.n == 0);
}

/* Either mistake would leave a weight untrained, with no other sign. */
static rn_status check_gradients_arrive(const node *node, const rn_operands *operands)
{
    EACH_OPERAND(operand, *operands)
        if (operand->role <= RN_OUTPUT && operand->count && !operand->gradient)
            return fail("its operand %s has no .gradient in the operation's table", operand->name);
    EACH_PARAMETER(each, node) {
        bool is_bound = false;

        EACH_OPERAND(operand, *operands)
            is_bound |=
                same(operand->name, (*each)->operand) || parameter_of(node, operand->name) == *each;
        if (!is_bound)
            return fail("its operation has no operand %s for the parameter %s", (*each)->operand,
                        (*each)->tensor.name);
    }
    return RN_OK;
}

static rn_status read_operands(node *node, const rn_operands *operands)
{
    int input = 0;

    EACH_OPERAND(operand, *operands)
        if (takes_an_input(operand, node, input)) {
            TRY(check_count(operand, rn_volume(input_extent(node, input))));
            node->needs.keeps_input[input] = operand->kept;
            node->needs.adds_to_gradient[input++] = operand->adds;
        } else if (operand->role == RN_INPUT)
            TRY(check_count(operand, 0));
        else if (operand->role == RN_WEIGHT)
            TRY(check_weight(node, operand));
        else if (operand->role == RN_OUTPUT) {
            TRY(check_count(operand, rn_volume(node->shape.extent)));
            node->needs.keeps_output = operand->kept;
        }
    while (input < node->input_count)
        node->needs.adds_to_gradient[input++] = true;
    return RN_OK;
}

rn_status prepare_node(node *node, const pass *pass)
{
    const rn_operation *operation = node->type->operation;
    rn_arguments arguments;

    node->needs = (needs){0};
    node->choice = (rn_choice){0};
    if (!is_busy(pass, node) || passes_through(node, pass))
        return RN_OK;
    if (!operation) {
        node->needs = node->type->needs ? node->type->needs(node, pass) : node->needs;
        return RN_OK;
    }
    const rn_operands operands = describe(node, pass, &arguments);

    if (rn_has_backward(operation))
        TRY(blame(node->layer, check_gradients_arrive(node, &operands)));
    else if (pass->training || node->needs_gradient)
        return refuse("an int8 model only answers, and has no gradients; use its float model");
    TRY(blame(node->layer, read_operands(node, &operands)));
    if (node->is_narrow)
        node->choice = rn_choose(pass->device->backend, operation, RN_BF16, &arguments);
    else
        TRY(choose_kernel(pass->device, operation, &arguments, node->layer->name, &node->choice));
    node->needs.room = node->choice.room;
    node->needs.flops = operation->flops ? operation->flops(&arguments) : 0;
    return RN_OK;
}

/* What the operation has not asked to be kept is NULL in the backward pass, so that reading it is a
 * crash and not a wrong gradient. */
static void bind_array(const rn_operand *operand, rn_direction direction, void *data,
                       void *gradient)
{
    rn_set_pointer(operand->field, direction == RN_GOING_FORWARD || operand->kept ? data : NULL);
    if (direction == RN_GOING_BACKWARD && operand->gradient)
        rn_set_pointer(operand->gradient, gradient);
}

static void bind_parameter(const pass *pass, const rn_operand *operand, const parameter *parameter)
{
    if (!parameter)
        return;
    rn_set_pointer(operand->field, parameter->tensor.value.data);
    if (operand->gradient)
        rn_set_pointer(operand->gradient, weight_gradient(pass, parameter));
    if (operand->adds)
        *operand->adds = true;
}

static const buffer *scratch_for(const node *node, const pass *pass, rn_direction direction)
{
    return direction == RN_GOING_BACKWARD ? &node->buffers.backward_scratch
           : pass->replaying              ? &node->buffers.replay_scratch
                                          : &node->buffers.forward_scratch;
}

/* Returns how many of the node's inputs the operation reads. */
static int bind(const node *node, const pass *pass, rn_direction direction,
                const rn_operands *operands)
{
    int input = 0;

    EACH_OPERAND(operand, *operands)
        if (takes_an_input(operand, node, input)) {
            bind_array(operand, direction, data_of(pass, node->in[input]),
                       input_gradient(pass, node, input));
            if (operand->adds)
                *operand->adds = node->adds[input];
            input++;
        } else if (operand->role == RN_WEIGHT || operand->role == RN_STATE)
            bind_parameter(pass, operand, parameter_of(node, operand->name));
        else if (operand->role == RN_OUTPUT)
            bind_array(operand, direction, data_of(pass, node), gradient_of(pass, node));
        else if (operand->role == RN_SAVED)
            rn_set_pointer(operand->field, address(pass, &node->buffers.saved));
        else if (operand->role == RN_PREPARED)
            rn_set_pointer(operand->field, node->kept.bytes
                                               ? pass->kept + node->kept.offset
                                               : address(pass, &node->buffers.prepared));
        else if (operand->role == RN_SCRATCH)
            rn_set_pointer(operand->field, address(pass, scratch_for(node, pass, direction)));
    return input;
}

static rn_status run_operation_of(const node *node, const pass *pass, rn_direction direction)
{
    rn_arguments arguments;
    const rn_operands operands = describe(node, pass, &arguments);
    int unread = bind(node, pass, direction, &operands);

    for (; direction == RN_GOING_BACKWARD && unread < node->input_count; unread++)
        if (!node->adds[unread] && input_gradient(pass, node, unread))
            BACKEND(pass->device, zero, input_gradient(pass, node, unread),
                    output_bytes(node->in[unread]));
    if (direction == RN_GOING_FORWARD && node->choice.kernel->prepare && !node->is_prepared)
        node->choice.kernel->prepare(pass->device->backend, &arguments);
    return rn_call(pass->device->backend, &node->choice, direction, &arguments);
}

rn_status run_node(const node *node, const pass *pass, rn_direction direction)
{
    const bool forward = direction == RN_GOING_FORWARD;

    if (!is_busy(pass, node))
        return RN_OK;
    if (passes_through(node, pass)) {
        BACKEND(pass->device, copy, forward ? data_of(pass, node) : input_gradient(pass, node, 0),
                forward ? data_of(pass, node->in[0]) : gradient_of(pass, node), output_bytes(node));
        return RN_OK;
    }
    if (node->type->operation)
        return run_operation_of(node, pass, direction);
    return (forward ? node->type->forward : node->type->backward)(node, pass);
}
