/* The size of an activation. It lies in memory in this order, channels last.
 * A back end may count on its positions, and its channels, each fitting an int32_t. */
#ifndef RUNNER_PRIVATE_EXTENT_H
#define RUNNER_PRIVATE_EXTENT_H

#include <runner/tensor.h>

typedef struct rn_extent {
    int64_t n, t, h, w, c;
} rn_extent;

static inline int64_t rn_positions(rn_extent e)
{
    return e.n * e.t * e.h * e.w;
}

static inline int64_t rn_volume(rn_extent e)
{
    return rn_positions(e) * e.c;
}

/* The view in PyTorch's order: NC, NTC, NCHW or NCTHW for a `rank` of 2 to 5. */
static inline rn_tensor rn_view_of(void *data, int32_t dtype, int32_t device, rn_extent e, int rank)
{
    const int64_t row = e.w * e.c, frame = e.h * row, sample = e.t * frame;

    if (rank == 2)
        return (rn_tensor){data, dtype, device, 2, {e.n, e.c}, {e.c, 1}};
    if (rank == 3)
        return (rn_tensor){data, dtype, device, 3, {e.n, e.t, e.c}, {sample, frame, 1}};
    if (rank == 4)
        return (rn_tensor){data, dtype, device, 4, {e.n, e.c, e.h, e.w}, {sample, 1, row, e.c}};
    return (rn_tensor){
        data, dtype, device, 5, {e.n, e.c, e.t, e.h, e.w}, {sample, 1, frame, row, e.c}};
}

/* The inverse, for a view of rank 4 or 5. */
static inline rn_extent rn_extent_of(const rn_tensor *view)
{
    const int64_t *shape = view->shape, rank = view->rank;

    return (rn_extent){shape[0], rank == 5 ? shape[2] : 1, shape[rank - 2], shape[rank - 1],
                       shape[1]};
}

#endif
