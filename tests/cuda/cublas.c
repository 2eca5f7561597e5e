/* cuBLAS's matrix product, from its definition. */
#include "stand_in.h"

struct cublasContext {
    cudaStream_t stream;
};

typedef struct product {
    int64_t m, n, k, a_steps[2], b_steps[2], ldc;
    const float *a, *b;
    float *c, alpha, beta;
} product;

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle)
{
    *handle = zeroed(sizeof **handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle)
{
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

static void multiply(const void *arguments)
{
    const product *p = arguments;

    for (int64_t column = 0; column < p->n; column++)
        for (int64_t row = 0; row < p->m; row++) {
            float *c = &p->c[column * p->ldc + row];
            double sum = 0;

            for (int64_t i = 0; i < p->k; i++)
                sum += (double)p->a[row * p->a_steps[0] + i * p->a_steps[1]] *
                       p->b[i * p->b_steps[0] + column * p->b_steps[1]];
            *c = (float)(p->alpha * sum + (p->beta == 0 ? 0 : p->beta * *c));
        }
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t turn_a,
                               cublasOperation_t turn_b, int64_t m, int64_t n, int64_t k,
                               const void *alpha, const void *a, cudaDataType a_type, int64_t lda,
                               const void *b, cudaDataType b_type, int64_t ldb, const void *beta,
                               void *c, cudaDataType c_type, int64_t ldc,
                               cublasComputeType_t arithmetic, cublasGemmAlgo_t algorithm)
{
    const bool plain_a = turn_a == CUBLAS_OP_N, plain_b = turn_b == CUBLAS_OP_N;
    const product p = {.m = m,
                       .n = n,
                       .k = k,
                       .a_steps = {plain_a ? 1 : lda, plain_a ? lda : 1},
                       .b_steps = {plain_b ? 1 : ldb, plain_b ? ldb : 1},
                       .ldc = ldc,
                       .a = a,
                       .b = b,
                       .c = c,
                       .alpha = *(const float *)alpha,
                       .beta = *(const float *)beta};

    assert(lda >= (plain_a ? m : k) && ldb >= (plain_b ? k : n) && ldc >= m);
    assert(a_type == CUDA_R_32F && b_type == CUDA_R_32F && c_type == CUDA_R_32F);
    assert(arithmetic == CUBLAS_COMPUTE_32F || arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32 ||
           arithmetic == CUBLAS_COMPUTE_32F_FAST_16BF);
    assert(algorithm == CUBLAS_GEMM_DEFAULT);
    enqueue(handle->stream, multiply, &p, sizeof p);
    return CUBLAS_STATUS_SUCCESS;
}
