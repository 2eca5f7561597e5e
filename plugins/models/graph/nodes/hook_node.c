/* Where a module hook meets the graph. The node has an output of its own, so that what a hook
 * replaces reaches only the module that it named. Gradients pass through unchanged. */
#include "../running/pass.h"
#include "attachments.h"

/* Offers `replacement` to the hook, and fills it with `original` if the hook declines. */
static rn_status call(const pass *pass, const node *node, rn_module_call call,
                      const rn_tensor *original, void *replacement)
{
    const attachment *attachment = node->attachment;
    const rn_tensor offered = view_of(pass, node, replacement, RN_F32);

    call.size = sizeof call;
    call.module = attachment->name;
    call.replacement = &offered;
    call.training = pass->request.purpose == RN_LEARN && pass->training;
    call.first = call.training ? first_sample(pass) : 0;
    if (!attachment->detached)
        TRY(attachment->call(attachment->context, &call));
    if (call.replaced)
        return RN_OK;
    if (original->dtype != RN_F32)
        return fail("the hook at %s took the batch as bytes, and did not replace them",
                    attachment->name);
    BACKEND(pass->device, copy, replacement, original->data, output_bytes(node));
    return RN_OK;
}

static rn_status forward(const node *node, const pass *pass)
{
    const int32_t position = node->attachment->position;
    const rn_tensor arriving = view_of(pass, node, data_of(pass, node->in[0]), node->in[0]->dtype);

    if (position == RN_FORWARD_PRE)
        return call(pass, node, (rn_module_call){.input = &arriving}, &arriving,
                    data_of(pass, node));
    if (position == RN_FORWARD && node->is_exit) {
        const rn_tensor input = view_of(pass, node->partner, data_of(pass, node->partner), RN_F32);

        return call(pass, node, (rn_module_call){.input = &input, .output = &arriving}, &arriving,
                    data_of(pass, node));
    }
    BACKEND(pass->device, copy, data_of(pass, node), arriving.data, output_bytes(node));
    return RN_OK;
}

static rn_status backward(const node *node, const pass *pass)
{
    const rn_tensor arriving = view_of(pass, node, gradient_of(pass, node), RN_F32);
    float *leaving = input_gradient(pass, node, 0);

    if (node->attachment->position == RN_BACKWARD && !node->is_exit) {
        const rn_tensor of_output =
            view_of(pass, node->partner, gradient_of(pass, node->partner), RN_F32);

        return call(pass, node,
                    (rn_module_call){.input_gradient = &arriving, .output_gradient = &of_output},
                    &arriving, leaving ? leaving : address(pass, &node->buffers.backward_scratch));
    }
    if (leaving)
        BACKEND(pass->device, copy, leaving, arriving.data, output_bytes(node));
    return RN_OK;
}

/* A backward hook may write a replacement even where no layer is left to take it. */
static needs hook_needs(const node *node, const pass *pass)
{
    (void)pass;
    return (needs){.room.backward_scratch = node->in[0]->needs_gradient ? 0 : output_bytes(node)};
}

const layer_type hook_node = {
    .name = "hook", .needs = hook_needs, .forward = forward, .backward = backward};
