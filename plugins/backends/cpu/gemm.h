/* The product of two large matrices, on one thread, under every large linear layer.
 *
 * The factors are packed, a piece at a time, as the processor reads them fastest. Whatever else
 * a layer does to each value is done during that packing, or as a tile of the result is stored, and
 * so takes no trip through memory of its own. */
#ifndef CPU_GEMM_H
#define CPU_GEMM_H

#include "kernels.h"

/* A matrix as it lies in memory, and what is done to it as it is read. */
typedef struct factor {
    const float *data;
    int64_t stride;
    bool transposed;
    int32_t function;    /* an activation, unless it is transposed */
    const float *scales; /* for b: one for each row in memory, or NULL */
    float *sums; /* for a transposed a: the sum of each column in memory is added, or NULL */
} factor;

/* c = (a b + bias + residual) * function'(slopes_at). All but a b is optional. */
typedef struct gemm {
    factor a, b;
    float *c;
    int64_t stride;    /* of c, `residual` and `slopes_at` */
    bool add;          /* the earlier c is one more term of the sum */
    const float *bias; /* one for each column, which b's scales multiply too */
    const float *residual;
    const float *slopes_at;
    int32_t function;
} gemm;

/* A worker's share of a product. */
typedef struct gemm_part {
    span rows, columns, depth;
} gemm_part;

/* Into how many parts each axis is cut. Parts of the depth each need a c of their own. */
typedef struct gemm_plan {
    int64_t rows, columns, depth;
    int row_parts, column_parts, depth_parts;
    int workers;
} gemm_plan;

gemm_plan plan_gemm(int64_t rows, int64_t columns, int64_t depth, bool may_cut_depth, int threads)
    PER_ISA(plan_gemm);
/* Neighbouring workers have the same part of the depth. */
gemm_part part_of_gemm(const gemm_plan *, int worker) PER_ISA(part_of_gemm);

enum {
    BLOCK_DEPTH = 384, /* the most of b that is packed at once */
    BLOCK_COLUMNS = 384,
    GEMM_SCRATCH = 176 << 10, /* floats for each worker */
};

void run_gemm(const gemm *, gemm_part, float *scratch) PER_ISA(run_gemm);

#endif
