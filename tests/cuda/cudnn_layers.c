/* cuDNN's pooling and batch norm. The descriptors are NVIDIA's, and are read back by its calls. */
#include "cudnn_stand_in.h"

#include <math.h>

#define FROM_CUDNN(name) \
    __typeof__(name) *its_##name; \
    find_in_cudnn(#name, &its_##name)

#define SUCCEEDS(call) ((call) == CUDNN_STATUS_SUCCESS ? (void)0 : abort())

static rn_extent extent_of(cudnnTensorDescriptor_t tensor)
{
    FROM_CUDNN(cudnnGetTensorNdDescriptor);
    int rank, shape[CUDNN_DIM_MAX], strides[CUDNN_DIM_MAX];
    int64_t long_shape[CUDNN_DIM_MAX] = {0}, long_strides[CUDNN_DIM_MAX] = {0};
    cudnnDataType_t type;

    SUCCEEDS(its_cudnnGetTensorNdDescriptor(tensor, CUDNN_DIM_MAX, &type, &rank, shape, strides));
    assert(type == CUDNN_DATA_FLOAT && rank >= 4);
    for (int axis = 0; axis < rank; axis++) {
        long_shape[axis] = shape[axis];
        long_strides[axis] = strides[axis];
    }
    return extent_from(rank, long_shape, long_strides);
}

static rn_pool average_of(cudnnPoolingDescriptor_t pooling, cudnnTensorDescriptor_t in,
                          cudnnTensorDescriptor_t out)
{
    FROM_CUDNN(cudnnGetPoolingNdDescriptor);
    FROM_CUDNN(cudnnGetPoolingNdForwardOutputDim);
    rn_pool op = {extent_of(in), extent_of(out), {{1, 1, 1}, {1, 1, 1}, {0}}, .average = true};
    int axes, kernel[3], pad[3], stride[3], due[5];
    cudnnPoolingMode_t mode;
    cudnnNanPropagation_t nan;

    SUCCEEDS(its_cudnnGetPoolingNdDescriptor(pooling, 3, &mode, &nan, &axes, kernel, pad, stride));
    SUCCEEDS(its_cudnnGetPoolingNdForwardOutputDim(pooling, in, axes + 2, due));
    assert(mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING);
    assert(due[0] == op.out.n && due[axes] == op.out.h && due[axes + 1] == op.out.w);
    for (int i = 0; i < axes; i++) {
        op.window.kernel[3 - axes + i] = kernel[i];
        op.window.stride[3 - axes + i] = stride[i];
        op.window.pad[3 - axes + i] = pad[i];
    }
    return op;
}

static void expect_overwriting(const void *alpha, const void *beta)
{
    assert(*(const float *)alpha == 1 && *(const float *)beta == 0);
}

static void pool(const void *arguments)
{
    const rn_pool *op = arguments;

    (op->dx.f32 ? rn_pool_operation.reference.backward : rn_pool_operation.reference.forward)(NULL,
                                                                                              op);
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling,
                                  const void *alpha, cudnnTensorDescriptor_t in, const void *x,
                                  const void *beta, cudnnTensorDescriptor_t out, void *y)
{
    rn_pool op = average_of(pooling, in, out);

    expect_overwriting(alpha, beta);
    op.x.f32 = x;
    op.y.f32 = y;
    enqueue(handle->stream, pool, &op, sizeof op);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling,
                                   const void *alpha, cudnnTensorDescriptor_t of_y, const void *y,
                                   cudnnTensorDescriptor_t out, const void *dy,
                                   cudnnTensorDescriptor_t of_x, const void *x, const void *beta,
                                   cudnnTensorDescriptor_t in, void *dx)
{
    rn_pool op = average_of(pooling, in, out);

    expect_overwriting(alpha, beta);
    assert(of_y == out && of_x == in && x && y);
    op.dy.f32 = dy;
    op.dx.f32 = dx;
    enqueue(handle->stream, pool, &op, sizeof op);
    return CUDNN_STATUS_SUCCESS;
}

static void normalize(const void *arguments)
{
    const rn_batch_norm *op = arguments;

    for (int64_t i = 0, c = 0; i < rn_volume(op->in); c = ++i % op->in.c)
        op->y.f32[i] = (op->x.f32[i] - op->running_mean[c]) / sqrtf(op->running_var[c] + op->eps) *
                           op->weight[c] +
                       op->bias[c];
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *alpha, const void *beta,
    cudnnTensorDescriptor_t in, const void *x, cudnnTensorDescriptor_t out, void *y,
    cudnnTensorDescriptor_t per_channel, const void *weight, const void *bias, const void *mean,
    const void *variance, double eps)
{
    const rn_batch_norm op = {.in = extent_of(in),
                              .eps = (float)eps,
                              .x.f32 = x,
                              .y.f32 = y,
                              .weight = weight,
                              .bias = bias,
                              .running_mean = (float *)mean,
                              .running_var = (float *)variance};

    expect_overwriting(alpha, beta);
    assert(mode == CUDNN_BATCHNORM_SPATIAL && out == in && per_channel != in);
    enqueue(handle->stream, normalize, &op, sizeof op);
    return CUDNN_STATUS_SUCCESS;
}
