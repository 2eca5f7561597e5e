/* Stands for the layers that a pass skips, since a hook has their output already. */
#include "../running/pass.h"
#include "graph.h"

static shape given_shape(const node *node)
{
    shape given = *node->given;

    given.extent.n = input_extent(node, 0).n;
    return given;
}

static rn_status forward(const node *node, const pass *pass)
{
    const rn_extent e = node->shape.extent;
    const int64_t earlier = own_micro_batch(pass).first * (rn_volume(e) / e.n);

    BACKEND(pass->device, upload, data_of(pass, node), pass->request.start_values + earlier,
            output_bytes(node));
    return RN_OK;
}

const layer_type given_node = {.name = "given", .fused_shape = given_shape, .forward = forward};
