/* Where a module hook meets the graph. A tap has an output of its own, so that what a hook replaces
 * reaches only the module that it named. Gradients pass through unchanged. */
#include "layers.h"

/* Offers `replacement` to the hook, and fills it with `original` if the hook declines. */
static rn_status call(graph *self, const node *node, rn_module_call call, const rn_tensor *original,
                      void *replacement)
{
    const attachment *attachment = node->attachment;
    const rn_tensor offered = view_of(self, node, replacement, RN_F32);

    call.size = sizeof call;
    call.module = attachment->name;
    call.replacement = &offered;
    call.training = self->pass.purpose == RN_LEARN;
    call.first = call.training ? first_sample(self) : 0;
    if (!attachment->detached)
        TRY(attachment->call(attachment->context, &call));
    if (call.replaced)
        return RN_OK;
    if (original->dtype != RN_F32)
        return fail("the hook at %s took the batch as bytes, and did not replace them",
                    attachment->name);
    BACKEND(self, copy, replacement, original->data, float_bytes(node));
    return RN_OK;
}

static rn_status tap_forward(graph *self, node *node)
{
    const int32_t position = node->attachment->position;
    const rn_tensor arriving =
        view_of(self, node, data_of(self, node->in[0]), node->in[0]->out.dtype);

    if (position == RN_FORWARD_PRE)
        return call(self, node, (rn_module_call){.input = &arriving}, &arriving,
                    data_of(self, node));
    if (position == RN_FORWARD && node->is_exit) {
        const rn_tensor input = view_of(self, node->partner, data_of(self, node->partner), RN_F32);

        return call(self, node, (rn_module_call){.input = &input, .output = &arriving}, &arriving,
                    data_of(self, node));
    }
    BACKEND(self, copy, data_of(self, node), arriving.data, float_bytes(node));
    return RN_OK;
}

static rn_status tap_backward(graph *self, node *node)
{
    const rn_tensor arriving = view_of(self, node, gradient_of(self, node), RN_F32);
    float *leaving = input_gradient(self, node, 0);

    if (node->attachment->position == RN_BACKWARD && !node->is_exit) {
        const rn_tensor of_output =
            view_of(self, node->partner, gradient_of(self, node->partner), RN_F32);

        return call(self, node,
                    (rn_module_call){.input_gradient = &arriving, .output_gradient = &of_output},
                    &arriving, leaving ? leaving : address(self, &node->backward_scratch));
    }
    if (leaving)
        BACKEND(self, copy, leaving, arriving.data, float_bytes(node));
    return RN_OK;
}

/* A backward hook may write a replacement even where no layer is left to take it. */
static needs tap_needs(const graph *self, const node *node)
{
    (void)self;
    return (needs){.backward_scratch = node->in[0]->out.needs_gradient ? 0 : float_bytes(node)};
}

const layer_type tap_node = {
    .name = "hook",
    .needs = tap_needs,
    .forward = tap_forward,
    .backward = tap_backward,
};
