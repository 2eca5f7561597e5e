/* Small and skinny linear layers, such as a network's last, go to OpenBLAS. */
#include "blas.h"
#include "kernels.h"
#include "plugins/operations/linear.h"

/* With fewer rows, inputs or outputs than this, our own product would not repay its packing. */
enum { FEW = 48 };

static bool accepts(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;

    (void)backend;
    return rn_is_plain_linear(op) && least(op->rows, least(op->inputs, op->outputs)) < FEW;
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;

    blas_multiply(backend, (matrix){op->x.f32, op->inputs, false},
                  (matrix){op->weight.f32, op->inputs, true}, op->inputs, op->add_to_y ? 1 : 0,
                  op->y.f32, op->rows, op->outputs);
    for (int64_t row = 0; op->bias && row < op->rows; row++)
#pragma omp simd
        for (int64_t k = 0; k < op->outputs; k++)
            op->y.f32[row * op->outputs + k] += op->bias[k];
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;

    if (op->dweight)
        blas_multiply(backend, (matrix){op->dy.f32, op->outputs, true},
                      (matrix){op->x.f32, op->inputs, false}, op->rows, 1, op->dweight, op->outputs,
                      op->inputs);
    if (op->dx.f32)
        blas_multiply(backend, (matrix){op->dy.f32, op->outputs, false},
                      (matrix){op->weight.f32, op->inputs, false}, op->outputs, 0, op->dx.f32,
                      op->rows, op->inputs);
    for (int64_t row = 0; op->dbias && row < op->rows; row++)
#pragma omp simd
        for (int64_t k = 0; k < op->outputs; k++)
            op->dbias[k] += op->dy.f32[row * op->outputs + k];
}

RN_KERNEL(linear, RN_F32, .preference = 1, .accepts = accepts, .forward = forward,
          .backward = backward);
