#ifndef CPU_BLAS_H
#define CPU_BLAS_H

#include <runner/private/backend.h>

typedef struct matrix {
    const float *data;
    int64_t stride;
    bool transposed;
} matrix;

rn_status prepare_blas(rn_backend *);
/* c = keep * c + a b. */
void blas_multiply(const rn_backend *, matrix a, matrix b, int64_t depth, float keep, float *c,
                   int64_t rows, int64_t columns);

#endif
