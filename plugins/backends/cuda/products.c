/* cuBLASLt goes column by column, so for c = a b it is asked for c' = b' a'. Its bias, one value
 * for each row of c', is then one for each of our columns. */
#include "products.h"

#include "sums.h"

#include <stdlib.h>
#include <string.h>

/* The workspace is what NVIDIA advises for Hopper. */
enum { WORKSPACE_BYTES = 32 * MIB, MOST_ALGORITHMS = 4 };
enum { FIRST, SECOND, RESULT, MATRICES };

/* A matrix as cuBLASLt sees it. */
typedef struct matrix {
    int64_t rows, columns, column_length, batch_step, turned, narrow, alignment;
} matrix;

typedef struct problem {
    matrix matrices[MATRICES];
    int64_t batch, has_bias;
} problem;

/* Chosen by the heuristics and never by timing, so that it is the same in every run. */
typedef struct method {
    problem problem;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layouts[MATRICES];
    cublasLtMatmulHeuristicResult_t algorithms[MOST_ALGORITHMS];
    int count, current;
    struct method *next;
} method;

static matrix matrix_of(factor f, int64_t rows, int64_t columns, bool narrow, const void *also)
{
    const uintptr_t steps = (uintptr_t)((f.row_length | f.batch_step) * value_size(narrow));
    const uintptr_t bits = (uintptr_t)f.values | (uintptr_t)also | steps | ACCESS;

    return (matrix){f.turned ? rows : columns,
                    f.turned ? columns : rows,
                    f.row_length,
                    f.batch_step,
                    f.turned,
                    narrow,
                    (int64_t)(bits & -bits)};
}

static problem problem_of(const product *op)
{
    const factor result = {op->result, op->row_length, false, op->batch_step};

    return (problem){{matrix_of(op->b, op->depth, op->columns, op->narrow, NULL),
                      matrix_of(op->a, op->rows, op->depth, op->narrow, NULL),
                      matrix_of(result, op->rows, op->columns, op->narrow_result, op->addend)},
                     op->batch,
                     op->bias != NULL};
}

#define SET(self, kind, target, name, type, value) \
    (void)CUBLAS(self, cublasLt##kind##SetAttribute, target, name, &(type){(type)(value)}, \
                 sizeof(type))

static void describe_matrix(gpu *self, method *way, int which)
{
    const matrix *m = &way->problem.matrices[which];

    (void)CUBLAS(self, cublasLtMatrixLayoutCreate, &way->layouts[which],
                 m->narrow ? CUDA_R_16BF : CUDA_R_32F, (uint64_t)m->rows, (uint64_t)m->columns,
                 m->column_length);
    if (way->problem.batch == 1)
        return;
    SET(self, MatrixLayout, way->layouts[which], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t,
        way->problem.batch);
    SET(self, MatrixLayout, way->layouts[which], CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
        int64_t, m->batch_step);
}

static void describe(gpu *self, method *way, const void *bias)
{
    const matrix *m = way->problem.matrices;
    const bool rounds = !m[FIRST].narrow && self->settings.precision != FLOAT32;

    (void)CUBLAS(self, cublasLtMatmulDescCreate, &way->operation,
                 rounds ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F);
    SET(self, MatmulDesc, way->operation, CUBLASLT_MATMUL_DESC_TRANSA, int32_t,
        m[FIRST].turned ? CUBLAS_OP_T : CUBLAS_OP_N);
    SET(self, MatmulDesc, way->operation, CUBLASLT_MATMUL_DESC_TRANSB, int32_t,
        m[SECOND].turned ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (bias) {
        SET(self, MatmulDesc, way->operation, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t,
            CUBLASLT_EPILOGUE_BIAS);
        SET(self, MatmulDesc, way->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, const void *,
            bias);
    }
    for (int which = 0; which < MATRICES; which++)
        describe_matrix(self, way, which);
}

/* Unless told, the heuristics count on addresses that are multiples of 256, and may add up the
 * parts of a long product in the result's type. */
static void find_algorithms(gpu *self, method *way)
{
    const matrix *m = way->problem.matrices;
    cublasLtMatmulPreference_t wish = NULL;

    (void)CUBLAS(self, cublasLtMatmulPreferenceCreate, &wish);
#define WISH(name, type, value) \
    SET(self, MatmulPreference, wish, CUBLASLT_MATMUL_PREF_##name, type, value)
    WISH(MAX_WORKSPACE_BYTES, uint64_t, WORKSPACE_BYTES);
    WISH(REDUCTION_SCHEME_MASK, uint32_t, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    WISH(MIN_ALIGNMENT_A_BYTES, uint32_t, m[FIRST].alignment);
    WISH(MIN_ALIGNMENT_B_BYTES, uint32_t, m[SECOND].alignment);
    WISH(MIN_ALIGNMENT_C_BYTES, uint32_t, m[RESULT].alignment);
    WISH(MIN_ALIGNMENT_D_BYTES, uint32_t, m[RESULT].alignment);
#undef WISH
    if (healthy(self) &&
        self->nvidia.cublasLtMatmulAlgoGetHeuristic(
            self->cublas, way->operation, way->layouts[FIRST], way->layouts[SECOND],
            way->layouts[RESULT], way->layouts[RESULT], wish, MOST_ALGORITHMS, way->algorithms,
            &way->count) != CUBLAS_STATUS_SUCCESS)
        way->count = 0;
    RELEASE(self->nvidia.cublasLtMatmulPreferenceDestroy, wish);
}

static method *method_for(gpu *self, const product *op)
{
    const problem wanted = problem_of(op);
    method *way = self->methods;

    while (way && memcmp(&way->problem, &wanted, sizeof wanted) != 0)
        way = way->next;
    if (!way && (way = calloc(1, sizeof *way))) {
        *way = (method){wanted, .next = self->methods};
        self->methods = way;
        describe(self, way, op->bias);
        find_algorithms(self, way);
    }
    if (!way)
        note_failure(self, "out of memory");
    return way;
}

/* False if no algorithm takes the product, and the device is unharmed. */
static bool ask_cublas(gpu *self, const product *op)
{
    const float one = 1, kept = op->addend != NULL;
    method *way = op->depth && (uintptr_t)op->bias % ACCESS == 0 ? method_for(self, op) : NULL;

    if (way && op->bias)
        SET(self, MatmulDesc, way->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, const void *,
            op->bias);
    for (; way && healthy(self) && way->current < way->count; way->current++) {
        const cublasStatus_t status = self->nvidia.cublasLtMatmul(
            self->cublas, way->operation, &one, op->b.values, way->layouts[FIRST], op->a.values,
            way->layouts[SECOND], &kept, op->addend ? op->addend : op->result, way->layouts[RESULT],
            op->result, way->layouts[RESULT], &way->algorithms[way->current].algo,
            self->product_workspace, WORKSPACE_BYTES, self->compute);

        if (status == CUBLAS_STATUS_SUCCESS || !may_try_another(self)) {
            note_cublas(self, "cublasLtMatmul", status);
            return true;
        }
    }
    return !healthy(self);
}

void multiply(gpu *self, product op)
{
    const int64_t results = op.batch * op.rows * op.columns;

    if (!results || !healthy(self) || ask_cublas(self, &op))
        return;
    if (op.bias) {
        combine(self, op.rows,
                (combining){op.columns, {.values = op.addend}, same_row(op.bias), .y = op.result},
                op.narrow_result);
        op.addend = op.result;
        op.bias = NULL;
        if (ask_cublas(self, &op))
            return;
    }
    if (op.depth)
        remark(self, "cuBLASLt had no algorithm for a product");
    LAUNCH(self, multiply, results, any_form(op.narrow), &op);
}

bool open_products(gpu *self)
{
    return CUBLAS(self, cublasLtCreate, &self->cublas) &&
           CUDA(self, cudaMalloc, &self->product_workspace, WORKSPACE_BYTES);
}

void close_products(gpu *self)
{
    for (method *old; (old = self->methods); free(old)) {
        self->methods = old->next;
        RELEASE(self->nvidia.cublasLtMatmulDescDestroy, old->operation);
        for (int which = 0; which < MATRICES; which++)
            RELEASE(self->nvidia.cublasLtMatrixLayoutDestroy, old->layouts[which]);
    }
    RELEASE(cudaFree, self->product_workspace);
    RELEASE(self->nvidia.cublasLtDestroy, self->cublas);
}
