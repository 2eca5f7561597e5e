/* NVIDIA's libraries come to a gigabyte, so each is loaded only when it is needed. */
#ifndef CUDA_LIBRARIES_H
#define CUDA_LIBRARIES_H

#include <runner/private/backend.h>

#include <cublasLt.h>
#include <cudnn.h>
#include <nccl.h>

#define CUDNN_FUNCTIONS(FUNCTION) \
    FUNCTION(cudnnBackendCreateDescriptor) \
    FUNCTION(cudnnBackendDestroyDescriptor) \
    FUNCTION(cudnnBackendExecute) \
    FUNCTION(cudnnBackendFinalize) \
    FUNCTION(cudnnBackendGetAttribute) \
    FUNCTION(cudnnBackendSetAttribute) \
    FUNCTION(cudnnCreate) \
    FUNCTION(cudnnDestroy) \
    FUNCTION(cudnnGetErrorString) \
    FUNCTION(cudnnGetLastErrorString) \
    FUNCTION(cudnnGetVersion) \
    FUNCTION(cudnnSetStream)

#define CUBLAS_FUNCTIONS(FUNCTION) \
    FUNCTION(cublasLtCreate) \
    FUNCTION(cublasLtDestroy) \
    FUNCTION(cublasLtGetStatusString) \
    FUNCTION(cublasLtMatmul) \
    FUNCTION(cublasLtMatmulAlgoGetHeuristic) \
    FUNCTION(cublasLtMatmulDescCreate) \
    FUNCTION(cublasLtMatmulDescDestroy) \
    FUNCTION(cublasLtMatmulDescSetAttribute) \
    FUNCTION(cublasLtMatmulPreferenceCreate) \
    FUNCTION(cublasLtMatmulPreferenceDestroy) \
    FUNCTION(cublasLtMatmulPreferenceSetAttribute) \
    FUNCTION(cublasLtMatrixLayoutCreate) \
    FUNCTION(cublasLtMatrixLayoutDestroy) \
    FUNCTION(cublasLtMatrixLayoutSetAttribute)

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
