#include "conv_plans.h"

#include <string.h>

#define PASS(its_type, prefix, x, w, y) \
    { \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##its_type##_DESCRIPTOR, prefix##_CONV_DESC, \
            prefix##_ALPHA, prefix##_BETA, prefix##_##x, prefix##_##w, prefix##_##y \
    }

static const struct pass {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t window, alpha, beta, x, w, y;
} passes[] = {
    [Y] = PASS(FORWARD, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD, X, W, Y),
    [X] = PASS(BACKWARD_DATA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA, DX, W, DY),
    [W] = PASS(BACKWARD_FILTER, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER, X, DW, DY),
};

/* A window that keeps to single frames takes them for more samples. Returns the rank. */
static int fold_frames(rn_conv *op)
{
    if (op->window.kernel[0] > 1 || op->window.stride[0] > 1 || op->window.pad[0] > 0)
        return 5;
    op->in.n = op->out.n = op->in.n * op->in.t;
    op->in.t = op->out.t = 1;
    return 4;
}

/* PyTorch's axes, with the strides of channels-last memory. */
static tensor tensor_of(const rn_conv *op, operand which, int rank, bool narrow)
{
    const rn_tensor view = rn_view_of(NULL, RN_F32, RN_DEVICE, extent_of(op, which), rank);
    tensor its = {(int)which, narrow, .rank = rank};

    memcpy(its.shape, view.shape, sizeof its.shape);
    memcpy(its.strides, view.strides, sizeof its.strides);
    return its;
}

/* cuDNN tells the number of groups from the operands' channels. */
static descriptor add_window(gpu *self, plan *plan, const rn_window *window, int64_t axes)
{
    static const int64_t no_dilation[] = {1, 1, 1};
    const cudnnDataType_t sums = CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    const int64_t *stride = window->stride + 3 - axes, *pad = window->pad + 3 - axes;

    return add_part(self, plan, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
                    ATTRIBUTES(ONE(CONVOLUTION_COMP_TYPE, DATA_TYPE, &sums),
                               ONE(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, &mode),
                               ONE(CONVOLUTION_SPATIAL_DIMS, INT64, &axes),
                               MANY(CONVOLUTION_PRE_PADDINGS, INT64, axes, pad),
                               MANY(CONVOLUTION_POST_PADDINGS, INT64, axes, pad),
                               MANY(CONVOLUTION_DILATIONS, INT64, axes, no_dilation),
                               MANY(CONVOLUTION_FILTER_STRIDES, INT64, axes, stride)));
}

/* The result is always overwritten, because not every engine can add to it. */
static void describe(gpu *self, plan *plan, rn_conv op, const struct pass *pass, bool narrow)
{
    const int rank = fold_frames(&op);
    const cudnnBackendAttributeType_t reference = CUDNN_TYPE_BACKEND_DESCRIPTOR;
    descriptor tensors[OPERANDS], window = add_window(self, plan, &op.window, rank - 2);

    for (operand which = X; which < OPERANDS; which++)
        tensors[which] = add_tensor(self, plan, tensor_of(&op, which, rank, narrow));
    add_operation(
        self, plan, pass->type,
        ATTRIBUTES({pass->x, reference, 1, &tensors[X]}, {pass->w, reference, 1, &tensors[W]},
                   {pass->y, reference, 1, &tensors[Y]}, {pass->window, reference, 1, &window},
                   {pass->alpha, CUDNN_TYPE_FLOAT, 1, &(float){1}},
                   {pass->beta, CUDNN_TYPE_FLOAT, 1, &(float){0}}));
}

/* Room for an engine to rearrange and pad its operands, but not for the hungriest transforms. */
static int64_t most_workspace(const rn_conv *op)
{
    const int64_t values = rn_volume(op->in) + rn_volume(extent_of(op, W)) + rn_volume(op->out);

    return 256 * MIB + 2 * values * (int64_t)sizeof(float);
}

plan *conv_plan(gpu *self, const rn_conv *op, operand result, bool narrow)
{
    const struct {
        int64_t pass, narrow, groups;
        rn_extent in, out;
        rn_window window;
    } sizes = {passes[result].type, narrow, op->groups, op->in, op->out, op->window};
    plan_key key = {{0}};

    _Static_assert(sizeof sizes <= sizeof key, "enlarge plan_key");
    plan *found = plan_for(self, memcpy(&key, &sizes, sizeof sizes));

    if (found && !found->operation_count) {
        describe(self, found, *op, &passes[result], narrow);
        finish_plan(self, found, most_workspace(op));
    }
    return found;
}
