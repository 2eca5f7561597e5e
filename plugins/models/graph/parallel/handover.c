/* Sends values across a cut of the pipeline, and their gradients back. */
#include "../running/pass.h"
#include "stages.h"

/* Both nodes of a cut are named after the first layer beyond it. */
static bool ends_stage(const node *node)
{
    return node->stage < node->layer->stage;
}

static rn_status hand_over(const pass *pass, const node *node, float *values, bool sends)
{
    const rn_layout *layout = layout_of(pass);
    const int neighbour =
        layout->world.rank + (ends_stage(node) ? layout->grid_size : -layout->grid_size);
    const int64_t count = rn_volume(node->shape.extent);
    /* Host memory goes in one piece, so that neither stage waits for the other more than once. */
    const bool staged = pass->device->backend->device != RN_HOST;

    for (int64_t done = 0, now; done < count; done += now) {
        now = staged ? MIN(STRIP, count - done) : count;
        const rn_parcel parcel = {staged ? pass->groups->staging : values,
                                  (size_t)now * sizeof(float), neighbour};

        if (sends && staged)
            TRY(BACKEND(pass->device, download, parcel.data, values + done, parcel.bytes));
        rn_trade(&layout->world, sends ? parcel : (rn_parcel){0}, sends ? (rn_parcel){0} : parcel);
        if (!sends && staged)
            BACKEND(pass->device, upload, values + done, parcel.data, parcel.bytes);
    }
    return RN_OK;
}

static rn_status handover_forward(const node *node, const pass *pass)
{
    return ends_stage(node) ? hand_over(pass, node, data_of(pass, node->in[0]), true)
                            : hand_over(pass, node, data_of(pass, node), false);
}

static rn_status handover_backward(const node *node, const pass *pass)
{
    return ends_stage(node) ? hand_over(pass, node, input_gradient(pass, node, 0), false)
                            : hand_over(pass, node, gradient_of(pass, node), true);
}

const layer_type handover_node = {
    .name = "handover", .forward = handover_forward, .backward = handover_backward};
