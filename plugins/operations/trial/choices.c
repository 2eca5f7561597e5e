/* Random sizes and windows. */
#include "trial.h"

int64_t pick(trial *t, int64_t low, int64_t high)
{
    return low + rn_below(&t->random, high - low + 1);
}

bool toss(trial *t)
{
    return pick(t, 0, 1);
}

rn_window pick_window(trial *t, int64_t largest_kernel)
{
    rn_window window = {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}};

    for (int axis = pick(t, 0, 2) == 0 ? 0 : 1; axis < 3; axis++) {
        window.kernel[axis] = pick(t, 1, axis == 0 ? 3 : largest_kernel);
        window.stride[axis] = pick(t, 1, 3);
        window.pad[axis] = pick(t, 0, window.kernel[axis] / 2);
    }
    return window;
}

/* With padding, an input may be smaller than the kernel. */
static int64_t least_size(const rn_window *window, int axis)
{
    const int64_t uncovered = window->kernel[axis] - 2 * window->pad[axis];

    return uncovered > 1 ? uncovered : 1;
}

rn_extent pick_extent(trial *t, const rn_window *window, int64_t channels)
{
    rn_extent e = {.n = pick(t, 1, 3), .c = channels};

    e.t = least_size(window, 0) + pick(t, 0, 1 + window->pad[0]);
    e.h = least_size(window, 1) + pick(t, 0, 10);
    e.w = least_size(window, 2) + pick(t, 0, 10);
    return e;
}

static int64_t size_after(int64_t size, const rn_window *window, int axis)
{
    return (size + 2 * window->pad[axis] - window->kernel[axis]) / window->stride[axis] + 1;
}

rn_extent extent_after(rn_extent in, const rn_window *window, int64_t channels)
{
    return (rn_extent){in.n, size_after(in.t, window, 0), size_after(in.h, window, 1),
                       size_after(in.w, window, 2), channels};
}

void set_window_subject(trial *t, rn_extent in, rn_extent out, const rn_window *window)
{
    const int64_t *kernel = window->kernel, *stride = window->stride, *pad = window->pad;

    set_subject(t,
                "%d x %dx%dx%d, %d to %d channels, kernel %dx%dx%d, stride %dx%dx%d, pad %dx%dx%d",
                (int)in.n, (int)in.t, (int)in.h, (int)in.w, (int)in.c, (int)out.c, (int)kernel[0],
                (int)kernel[1], (int)kernel[2], (int)stride[0], (int)stride[1], (int)stride[2],
                (int)pad[0], (int)pad[1], (int)pad[2]);
}
