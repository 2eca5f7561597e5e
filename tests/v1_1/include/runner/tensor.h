/* A borrowed view of an array, in host or device memory. */
#ifndef RUNNER_TENSOR_H
#define RUNNER_TENSOR_H

#include <stdint.h>

#define RN_MAX_RANK 8

enum { RN_U8 = 1, RN_I32 = 2, RN_I64 = 3, RN_F32 = 4, RN_F64 = 5, RN_F16 = 6, RN_BF16 = 7 };
enum { RN_HOST = 0, RN_DEVICE = 1 };

/* Axes are in PyTorch's order, such as N, C, H, W; the strides say how they lie in memory.
 * This struct never grows, so it may be copied, and a copy narrowed to a part of the array. */
typedef struct rn_tensor {
    void *data; /* not to be dereferenced unless `device` is RN_HOST */
    int32_t dtype;
    int32_t device;
    int64_t rank; /* the number of axes */
    int64_t shape[RN_MAX_RANK];
    int64_t strides[RN_MAX_RANK]; /* in elements, never negative */
} rn_tensor;

/* In bytes; 0 for a type that this header does not know. */
static inline int64_t rn_dtype_size(int32_t dtype)
{
    switch (dtype) {
    case RN_U8:
        return 1;
    case RN_F16:
    case RN_BF16:
        return 2;
    case RN_I32:
    case RN_F32:
        return 4;
    case RN_I64:
    case RN_F64:
        return 8;
    default:
        return 0;
    }
}

static inline int64_t rn_elements(const rn_tensor *tensor)
{
    int64_t count = 1;

    for (int64_t axis = 0; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    return count;
}

/* A view of a C array in host memory, the last axis varying fastest. */
static inline rn_tensor rn_array(void *data, int32_t dtype, int64_t rank, const int64_t *shape)
{
    rn_tensor view = {data, dtype, RN_HOST, rank, {0}, {0}};
    int64_t stride = 1;

    for (int64_t axis = rank; axis-- > 0; stride *= shape[axis]) {
        view.shape[axis] = shape[axis];
        view.strides[axis] = stride;
    }
    return view;
}

static inline rn_tensor rn_vector(void *data, int32_t dtype, int64_t count)
{
    return rn_array(data, dtype, 1, &count);
}

/* `count` entries of the first axis, starting at `first`. */
static inline rn_tensor rn_slice(const rn_tensor *tensor, int64_t first, int64_t count)
{
    rn_tensor part = *tensor;

    part.data = (char *)part.data + first * part.strides[0] * rn_dtype_size(part.dtype);
    part.shape[0] = count;
    return part;
}

#endif
