#include "window.h"

enum { TIME, HEIGHT, WIDTH, AXES };

static bool spans_time(const window_options *given)
{
    return given->kernel.count ? given->kernel.count == AXES : !given->per_frame;
}

rn_status check_window(const window_options *given)
{
    if (given->kernel.count > AXES ||
        MAX(given->stride.count, given->pad.count) > (spans_time(given) ? AXES : 2))
        return refuse("kernel, stride and pad each take one number, or two such as 3x1; "
                      "with a kernel of three, such as 3x7x7, so may the others");
    return RN_OK;
}

/* One number serves every axis of the window, and two leave time out. */
static int64_t along(rn_ints list, int axis, int64_t otherwise)
{
    const int64_t position = list.count == 1 ? 0 : axis - (AXES - list.count);

    return list.count && position >= 0 ? list.items[position] : otherwise;
}

rn_window window_over(rn_extent in, const window_options *given)
{
    const int64_t whole[AXES] = {in.t, in.h, in.w};
    rn_window window = {{1}, {1}, {0}};

    for (int axis = spans_time(given) ? TIME : HEIGHT; axis < AXES; axis++) {
        window.kernel[axis] = along(given->kernel, axis, whole[axis]);
        window.stride[axis] =
            along(given->stride, axis, given->stride.count ? 1 : window.kernel[axis]);
        window.pad[axis] = along(given->pad, axis, 0);
    }
    return window;
}

rn_status slide(const window_options *given, shape *shape)
{
    const rn_extent in = shape->extent;
    const rn_window window = window_over(in, given);
    int64_t *sizes[AXES] = {&shape->extent.t, &shape->extent.h, &shape->extent.w};

    TRY(require_map(shape));
    if (given->kernel.count == AXES)
        TRY(require_frames(shape));
    for (int axis = TIME; axis < AXES; axis++) {
        const int64_t room = *sizes[axis] + 2 * window.pad[axis] - window.kernel[axis];

        if (room < 0 && axis == TIME)
            return refuse("a kernel of %" PRId64 " frames does not fit its input of %" PRId64,
                          window.kernel[TIME], in.t);
        if (room < 0)
            return refuse("a kernel of %" PRId64 " x %" PRId64 " does not fit its input of %" PRId64
                          " x %" PRId64,
                          window.kernel[HEIGHT], window.kernel[WIDTH], in.h, in.w);
        *sizes[axis] = room / window.stride[axis] + 1;
    }
    return RN_OK;
}

onnx_node sliding_operator(const char *type, const rn_window *window, bool in_time)
{
    const size_t axes = in_time ? 3 : 2, first = 3 - axes;
    integers kernel = {.count = axes}, strides = {.count = axes}, pads = {.count = 2 * axes};

    for (size_t i = 0; i < axes; i++) {
        kernel.items[i] = window->kernel[first + i];
        strides.items[i] = window->stride[first + i];
        pads.items[i] = pads.items[axes + i] = window->pad[first + i];
    }
    return (onnx_node){type, .attributes = {{"kernel_shape", .list = kernel},
                                            {"strides", .list = strides},
                                            {"pads", .list = pads}}};
}
