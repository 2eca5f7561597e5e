/* Linear layers on OpenBLAS. Each worker makes one single-threaded call for a strip of the result,
 * so the order of the sums is ours and not that of whichever OpenBLAS build is installed. */
#include "cpu.h"
#include "work.h"

#include <cblas.h>

typedef struct operand {
    const float *data;
    int64_t stride;
    bool transposed;
} operand;

static void multiply_part(operand a, operand b, int64_t depth, float keep, float *c, int64_t stride,
                          span rows, span columns)
{
    if (length(rows) == 0 || length(columns) == 0)
        return;
    cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                b.transposed ? CblasTrans : CblasNoTrans, (blasint)length(rows),
                (blasint)length(columns), (blasint)depth, 1,
                a.data + rows.first * (a.transposed ? 1 : a.stride), (blasint)a.stride,
                b.data + columns.first * (b.transposed ? b.stride : 1), (blasint)b.stride, keep,
                c + rows.first * stride + columns.first, (blasint)stride);
}

/* c = keep * c + a b. */
static void multiply(const rn_backend *backend, operand a, operand b, int64_t depth, float keep,
                     float *c, int64_t rows, int64_t columns)
{
    /* The serial build of OpenBLAS has no locks. */
    const int threads = openblas_get_parallel() == OPENBLAS_SEQUENTIAL ? 1 : backend->threads;
    const int workers = workers_for(rows * columns * depth / 16, threads);

    EACH_WORKER(worker, workers)
        if (rows > columns)
            multiply_part(a, b, depth, keep, c, columns,
                          aligned_part_of(rows, CACHE_LINE, worker, workers), (span){0, columns});
        else
            multiply_part(a, b, depth, keep, c, columns, (span){0, rows},
                          aligned_part_of(columns, CACHE_LINE, worker, workers));
}

void linear_forward(rn_backend *backend, const rn_linear *op)
{
    multiply(backend, (operand){op->x, op->inputs, false}, (operand){op->weight, op->inputs, true},
             op->inputs, op->add_to_y ? 1 : 0, op->y, op->rows, op->outputs);
    for (int64_t row = 0; op->bias && row < op->rows; row++)
#pragma omp simd
        for (int64_t k = 0; k < op->outputs; k++)
            op->y[row * op->outputs + k] += op->bias[k];
}

void linear_backward(rn_backend *backend, const rn_linear *op)
{
    if (op->dweight)
        multiply(backend, (operand){op->dy, op->outputs, true}, (operand){op->x, op->inputs, false},
                 op->rows, 1, op->dweight, op->outputs, op->inputs);
    if (op->dx)
        multiply(backend, (operand){op->dy, op->outputs, false},
                 (operand){op->weight, op->inputs, false}, op->outputs, 0, op->dx, op->rows,
                 op->inputs);
    for (int64_t row = 0; op->dbias && row < op->rows; row++)
#pragma omp simd
        for (int64_t k = 0; k < op->outputs; k++)
            op->dbias[k] += op->dy[row * op->outputs + k];
}
