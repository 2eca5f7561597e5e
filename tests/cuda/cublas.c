/* cuBLASLt's matrix product, from its definition. */
#include "stand_in.h"

enum { A, B, C, D, MATRICES };

/* Column by column. */
typedef struct layout {
    cudaDataType type;
    int64_t rows, columns, column_length, batch_step;
    int32_t batch;
} layout;

typedef struct operation {
    cublasComputeType_t arithmetic;
    int32_t turns[2];
    uint32_t epilogue;
    const void *bias;
} operation;

typedef struct preference {
    uint64_t workspace_bytes;
    uint32_t reductions, alignments[MATRICES];
} preference;

typedef struct call {
    operation how;
    layout layouts[MATRICES];
    const void *matrices[MATRICES];
    float beta;
} call;

_Static_assert(sizeof(preference) <= sizeof(cublasLtMatmulAlgo_t), "an algorithm holds one");

static cublasStatus_t make(void *handle, const void *contents, size_t size)
{
    void *made = memcpy(zeroed(size), contents, size);

    memcpy(handle, &made, sizeof made);
    return CUBLAS_STATUS_SUCCESS;
}

#define DESTROYER(name, type) \
    cublasStatus_t name(type old) \
    { \
        free(old); \
        return CUBLAS_STATUS_SUCCESS; \
    }

DESTROYER(cublasLtDestroy, cublasLtHandle_t)
DESTROYER(cublasLtMatmulDescDestroy, cublasLtMatmulDesc_t)
DESTROYER(cublasLtMatrixLayoutDestroy, cublasLtMatrixLayout_t)
DESTROYER(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreference_t)

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    return make(handle, "", 1);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *made, cublasComputeType_t arithmetic,
                                        cudaDataType_t scale_type)
{
    assert(scale_type == CUDA_R_32F);
    return make(made, &(operation){arithmetic, .epilogue = CUBLASLT_EPILOGUE_DEFAULT},
                sizeof(operation));
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *made, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t column_length)
{
    assert(rows > 0 && columns > 0 && column_length >= (int64_t)rows);
    return make(made, &(layout){type, (int64_t)rows, (int64_t)columns, column_length, 0, 1},
                sizeof(layout));
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *made)
{
    return make(made, &(preference){0, CUBLASLT_REDUCTION_SCHEME_MASK, {256, 256, 256, 256}},
                sizeof(preference));
}

#define FIELD(name, field) \
    case CUBLASLT_##name: \
        assert(size == sizeof(field)); \
        memcpy(&(field), value, sizeof(field)); \
        return CUBLAS_STATUS_SUCCESS

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t target,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void *value, size_t size)
{
    operation *self = (operation *)target;

    switch (name) {
        FIELD(MATMUL_DESC_TRANSA, self->turns[A]);
        FIELD(MATMUL_DESC_TRANSB, self->turns[B]);
        FIELD(MATMUL_DESC_EPILOGUE, self->epilogue);
        FIELD(MATMUL_DESC_BIAS_POINTER, self->bias);
    default:
        abort();
    }
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t target,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void *value, size_t size)
{
    layout *self = (layout *)target;

    switch (name) {
        FIELD(MATRIX_LAYOUT_BATCH_COUNT, self->batch);
        FIELD(MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, self->batch_step);
    default:
        abort();
    }
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t target,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void *value, size_t size)
{
    preference *self = (preference *)target;

    switch (name) {
        FIELD(MATMUL_PREF_MAX_WORKSPACE_BYTES, self->workspace_bytes);
        FIELD(MATMUL_PREF_REDUCTION_SCHEME_MASK, self->reductions);
        FIELD(MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, self->alignments[A]);
        FIELD(MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, self->alignments[B]);
        FIELD(MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, self->alignments[C]);
        FIELD(MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, self->alignments[D]);
    default:
        abort();
    }
}

/* The one algorithm counts on all that the preference allows it to. */
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t how,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t wish, int most,
                                              cublasLtMatmulHeuristicResult_t found[], int *count)
{
    const bool has_epilogue = ((operation *)how)->epilogue != CUBLASLT_EPILOGUE_DEFAULT;

    assert(handle && a && b && c && d && most > 0);
    if (setting("NO_ALGORITHM", 0) + has_epilogue > 1)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    *found = (cublasLtMatmulHeuristicResult_t){.state = CUBLAS_STATUS_SUCCESS};
    memcpy(&found->algo, wish, sizeof(preference));
    *count = 1;
    return CUBLAS_STATUS_SUCCESS;
}

static bool is_narrow(const call *it, int which)
{
    return it->layouts[which].type == CUDA_R_16BF;
}

static int64_t bytes_of(const call *it, int which)
{
    const layout *of = &it->layouts[which];

    return of->batch * of->rows * of->columns * value_size(is_narrow(it, which));
}

static int64_t index_of(const layout *of, int64_t member, int64_t row, int64_t column)
{
    return member * of->batch_step + column * of->column_length + row;
}

static int64_t depth_of(const call *it)
{
    return it->how.turns[A] ? it->layouts[A].rows : it->layouts[A].columns;
}

/* A factor as floats, with the depth running fastest. TF32 keeps 10 bits of the fraction. */
static float *unpack(const call *it, int which, int64_t member, int64_t count)
{
    const bool is_by_depth = (it->how.turns[which] == CUBLAS_OP_T) == (which == A);
    const uint32_t kept = it->how.arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32 ? ~0x1fffu : ~0u;
    const int64_t depth = depth_of(it);
    float *values = zeroed((size_t)(count * depth) * sizeof *values);

    for (int64_t i = 0; i < count; i++)
        for (int64_t k = 0; k < depth; k++) {
            const int64_t at =
                index_of(&it->layouts[which], member, is_by_depth ? k : i, is_by_depth ? i : k);
            const float value = read_value(it->matrices[which], at, is_narrow(it, which));
            uint32_t bits;

            memcpy(&bits, &value, sizeof bits);
            bits = isfinite(value) ? (bits + (~kept + 1) / 2) & kept : bits;
            memcpy(&values[i * depth + k], &bits, sizeof bits);
        }
    return values;
}

static void multiply_member(const call *it, int64_t member)
{
    const layout *d = &it->layouts[D];
    const int64_t depth = is_dry() ? 0 : depth_of(it);
    const bool narrow = is_narrow(it, D);
    float *a = unpack(it, A, member, depth ? d->rows : 0);
    float *b = unpack(it, B, member, depth ? d->columns : 0);

    for (int64_t column = 0; column < d->columns; column++)
        for (int64_t row = 0; row < d->rows; row++) {
            const int64_t at = index_of(d, member, row, column);
            double sum = depth && it->how.bias ? read_value(it->how.bias, row, narrow) : 0;

            for (int64_t k = 0; k < depth; k++)
                sum += (double)a[row * depth + k] * b[column * depth + k];
            if (depth && it->beta != 0)
                sum += it->beta * read_value(it->matrices[C], at, narrow);
            write_value((void *)it->matrices[D], at, narrow, (float)sum);
        }
    free(a);
    free(b);
}

/* In a dry run, small results such as the logits are zeros. */
static void multiply(const void *arguments)
{
    const call *it = arguments;

    for (int which = A; which < MATRICES; which++)
        counted.bytes += which != C || it->beta != 0 ? (double)bytes_of(it, which) : 0;
    for (int64_t member = 0; member < it->layouts[D].batch; member++)
        if (is_worth_writing(16 * (size_t)bytes_of(it, D)))
            multiply_member(it, member);
}

static void check_shapes_and_types(const call *it)
{
    const layout *a = &it->layouts[A], *b = &it->layouts[B], *d = &it->layouts[D];

    assert((it->how.turns[A] ? a->columns : a->rows) == d->rows);
    assert((it->how.turns[B] ? b->rows : b->columns) == d->columns);
    assert((it->how.turns[B] ? b->columns : b->rows) == depth_of(it));
    assert(a->batch == d->batch && b->batch == d->batch);
    assert(a->type == b->type && (is_narrow(it, A) || !is_narrow(it, D)));
    assert(it->how.arithmetic == CUBLAS_COMPUTE_32F ||
           (it->how.arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32 && !is_narrow(it, A)));
    assert(it->how.epilogue == (it->how.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT));
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t how, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t of_a, const void *b,
                              cublasLtMatrixLayout_t of_b, const void *beta, const void *c,
                              cublasLtMatrixLayout_t of_c, void *d, cublasLtMatrixLayout_t of_d,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream)
{
    const call it = {*(operation *)how,
                     {*(layout *)of_a, *(layout *)of_b, *(layout *)of_c, *(layout *)of_d},
                     {a, b, c, d},
                     *(const float *)beta};
    preference promised;

    memcpy(&promised, algorithm, sizeof promised);
    assert(handle && *(const float *)alpha == 1 && of_c == of_d);
    assert((uintptr_t)workspace % 256 == 0 && workspace_bytes >= promised.workspace_bytes);
    assert((uintptr_t)it.how.bias % ACCESS == 0);
    for (int which = A; which < MATRICES; which++)
        assert(it.matrices[which] &&
               (uintptr_t)it.matrices[which] % promised.alignments[which] == 0);
    check_shapes_and_types(&it);
    return launch(stream, multiply, &it, sizeof it) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                                   : CUBLAS_STATUS_EXECUTION_FAILED;
}
