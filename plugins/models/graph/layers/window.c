/* The sliding windows of convolution and pooling. */
#include "layers.h"

#include <inttypes.h>

rn_status check_window(graph *self, rn_ints kernel, rn_ints stride, rn_ints pad)
{
    if (kernel.count > 2 || stride.count > 2 || pad.count > 2)
        return refuse(self, "kernel, stride and pad each take one number, or two such as 3x1");
    return RN_OK;
}

static int64_t along(rn_ints list, int axis, int64_t otherwise)
{
    return list.count ? list.items[list.count == 1 ? 0 : axis - 1] : otherwise;
}

rn_window window_over(rn_extent in, rn_ints kernel, rn_ints stride, rn_ints pad)
{
    rn_window window = {{1}, {1}, {0}};

    for (int axis = 1; axis < 3; axis++) {
        window.kernel[axis] = along(kernel, axis, axis == 1 ? in.h : in.w);
        window.stride[axis] = along(stride, axis, window.kernel[axis]);
        window.pad[axis] = along(pad, axis, 0);
    }
    return window;
}

rn_status slide(graph *self, const rn_window *window, value *value)
{
    const rn_extent in = value->extent;
    int64_t *sizes[3] = {&value->extent.t, &value->extent.h, &value->extent.w};

    if (value->rank < 4)
        return refuse(self, "its input is flat, and has no height or width");
    for (int axis = 0; axis < 3; axis++) {
        const int64_t room = *sizes[axis] + 2 * window->pad[axis] - window->kernel[axis];

        if (room < 0)
            return refuse(self,
                          "a kernel of %" PRId64 " x %" PRId64 " does not fit its input of %" PRId64
                          " x %" PRId64,
                          window->kernel[1], window->kernel[2], in.h, in.w);
        *sizes[axis] = room / window->stride[axis] + 1;
    }
    return RN_OK;
}
