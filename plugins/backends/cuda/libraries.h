/* NVIDIA's libraries come to a gigabyte, so each is loaded only when it is needed. */
#ifndef CUDA_LIBRARIES_H
#define CUDA_LIBRARIES_H

#include <runner/private/backend.h>

#include <cublas_v2.h>
#include <cudnn.h>
#include <nccl.h>

#define CUDNN_FUNCTIONS(FUNCTION) \
    FUNCTION(cudnnBackendCreateDescriptor) \
    FUNCTION(cudnnBackendDestroyDescriptor) \
    FUNCTION(cudnnBackendExecute) \
    FUNCTION(cudnnBackendFinalize) \
    FUNCTION(cudnnBackendGetAttribute) \
    FUNCTION(cudnnBackendSetAttribute) \
    FUNCTION(cudnnBatchNormalizationForwardInference) \
    FUNCTION(cudnnCreate) \
    FUNCTION(cudnnCreatePoolingDescriptor) \
    FUNCTION(cudnnCreateTensorDescriptor) \
    FUNCTION(cudnnDeriveBNTensorDescriptor) \
    FUNCTION(cudnnDestroy) \
    FUNCTION(cudnnDestroyPoolingDescriptor) \
    FUNCTION(cudnnDestroyTensorDescriptor) \
    FUNCTION(cudnnGetErrorString) \
    FUNCTION(cudnnGetLastErrorString) \
    FUNCTION(cudnnGetVersion) \
    FUNCTION(cudnnPoolingBackward) \
    FUNCTION(cudnnPoolingForward) \
    FUNCTION(cudnnSetPoolingNdDescriptor) \
    FUNCTION(cudnnSetStream) \
    FUNCTION(cudnnSetTensorNdDescriptor)

#define CUBLAS_FUNCTIONS(FUNCTION) \
    FUNCTION(cublasCreate_v2) \
    FUNCTION(cublasDestroy_v2) \
    FUNCTION(cublasGemmEx_64) \
    FUNCTION(cublasGetStatusString) \
    FUNCTION(cublasSetStream_v2)

#define NCCL_FUNCTIONS(FUNCTION) \
    FUNCTION(ncclAllReduce) \
    FUNCTION(ncclCommAbort) \
    FUNCTION(ncclCommGetAsyncError) \
    FUNCTION(ncclCommInitRank) \
    FUNCTION(ncclGetErrorString) \
    FUNCTION(ncclGetLastError) \
    FUNCTION(ncclGetUniqueId)

#define POINTER_TO(name) __typeof__(name) *name;

typedef struct libraries {
    CUDNN_FUNCTIONS(POINTER_TO)
    CUBLAS_FUNCTIONS(POINTER_TO)
    NCCL_FUNCTIONS(POINTER_TO)
} libraries;

rn_status load_cudnn(rn_backend *, libraries *);
rn_status load_cublas(rn_backend *, libraries *);
rn_status load_nccl(rn_backend *, libraries *);

#endif
