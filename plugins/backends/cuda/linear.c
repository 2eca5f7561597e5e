/* Linear layers, by cuBLAS. Below float32 it rounds the operands itself. */
#include "gpu.h"

static const cublasComputeType_t arithmetic[] = {[FLOAT32] = CUBLAS_COMPUTE_32F,
                                                 [TF32] = CUBLAS_COMPUTE_32F_FAST_TF32,
                                                 [BFLOAT16] = CUBLAS_COMPUTE_32F_FAST_16BF};

/* A matrix that lies in memory row by row, or the transpose of one. */
typedef struct factor {
    const float *values;
    int64_t row_length;
    cublasOperation_t turn;
} factor;

/* c = a b, or c += a b. cuBLAS goes column by column, so it is asked for c' = b' a'. */
static void multiply(gpu *self, float *c, int64_t rows, int64_t columns, int64_t depth, factor a,
                     factor b, bool add)
{
    const float one = 1, kept = add;

    if (depth == 0 && !add && rows * columns > 0)
        (void)CUDA(self, cudaMemsetAsync, c, 0, (size_t)(rows * columns) * sizeof *c,
                   self->compute);
    else if (rows * columns * depth > 0)
        (void)CUBLAS(self, cublasGemmEx_64, self->cublas, b.turn, a.turn, columns, rows, depth,
                     &one, b.values, CUDA_R_32F, b.row_length, a.values, CUDA_R_32F, a.row_length,
                     &kept, c, CUDA_R_32F, columns, arithmetic[self->settings.precision],
                     CUBLAS_GEMM_DEFAULT);
}

static void linear_forward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;
    gpu *self = rn_state(backend);
    const biasing bias = {op->rows, op->outputs, op->y.f32, op->bias, op->add_to_y};

    if (op->bias)
        LAUNCH(self, spread_bias, op->rows * quads_in(op->outputs), &bias);
    multiply(self, op->y.f32, op->rows, op->outputs, op->inputs,
             (factor){op->x.f32, op->inputs, CUBLAS_OP_N},
             (factor){op->weight.f32, op->inputs, CUBLAS_OP_T}, op->bias || op->add_to_y);
}

static void linear_backward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;
    gpu *self = rn_state(backend);
    const summing bias = {op->rows, op->outputs, 1, op->dy.f32, op->dbias};

    if (op->dx.f32)
        multiply(self, op->dx.f32, op->rows, op->inputs, op->outputs,
                 (factor){op->dy.f32, op->outputs, CUBLAS_OP_N},
                 (factor){op->weight.f32, op->inputs, CUBLAS_OP_N}, false);
    if (op->dweight)
        multiply(self, op->dweight, op->outputs, op->inputs, op->rows,
                 (factor){op->dy.f32, op->outputs, CUBLAS_OP_T},
                 (factor){op->x.f32, op->inputs, CUBLAS_OP_N}, true);
    if (op->dbias)
        LAUNCH(self, add_columns, op->outputs, &bias);
}

static bool accepts(rn_backend *backend, const void *op)
{
    (void)backend;
    return rn_is_plain_linear(op);
}

RN_KERNEL(linear, RN_F32, .accepts = accepts, .forward = linear_forward,
          .backward = linear_backward);
