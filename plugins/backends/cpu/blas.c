/* Matrix products on OpenBLAS. Each worker makes one single-threaded call for a strip of the
 * result, so the order of the sums is ours and not that of whichever OpenBLAS build is installed.
 */
#include "blas.h"
#include "work.h"

#include <cblas.h>
#include <limits.h>
#include <omp.h>
#include <sys/resource.h>

enum { BLAS_BUFFER = 128 << 20, MOST_RESERVED = 64 };

/* OpenBLAS declares these in no installed header, so a build of it need not export them. */
__attribute__((weak)) void *blas_memory_alloc(int);
__attribute__((weak)) void blas_memory_free(void *);

/* Like the buffers, this is the process's. */
static _Atomic int calls_at_once = INT_MAX;

static bool is_limited(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* Each call in progress has a buffer, which OpenBLAS maps at first need and keeps. Where ulimit
 * leaves no room it tries for ever, so there they are mapped now, in a quarter of what is free. */
rn_status prepare_blas(rn_backend *backend)
{
    void *buffers[MOST_RESERVED];

    openblas_set_num_threads(1);
    if (!blas_memory_alloc || !(is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)))
        return RN_OK;
    const int64_t room = (int64_t)(backend->host->free_host_memory() / BLAS_BUFFER);

    if (room < 1)
        return rn_refuse(backend, "out of memory: OpenBLAS needs %d MiB more", BLAS_BUFFER >> 20);
    const int count = (int)least(least(backend->threads, MOST_RESERVED), most(1, room / 4));

    for (int i = 0; i < count; i++)
        buffers[i] = blas_memory_alloc(0);
    for (int i = 0; i < count; i++)
        blas_memory_free(buffers[i]);
    calls_at_once = count;
    return RN_OK;
}

static void multiply_part(matrix a, matrix b, int64_t depth, float keep, float *c, int64_t stride,
                          span rows, span columns)
{
    if (length(rows) == 0 || length(columns) == 0)
        return;
    /* To OpenBLAS's OpenMP build, a team of one is no parallel region, so it would start as many
     * threads as this allows. The setting ends with the region. */
    omp_set_num_threads(1);
    cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                b.transposed ? CblasTrans : CblasNoTrans, (blasint)length(rows),
                (blasint)length(columns), (blasint)depth, 1,
                a.data + rows.first * (a.transposed ? 1 : a.stride), (blasint)a.stride,
                b.data + columns.first * (b.transposed ? b.stride : 1), (blasint)b.stride, keep,
                c + rows.first * stride + columns.first, (blasint)stride);
}

void blas_multiply(const rn_backend *backend, matrix a, matrix b, int64_t depth, float keep,
                   float *c, int64_t rows, int64_t columns)
{
    /* The serial build of OpenBLAS has no locks. */
    const int threads = openblas_get_parallel() == OPENBLAS_SEQUENTIAL ? 1 : backend->threads;
    const int workers = workers_for(rows * columns * depth / 16, threads);

#pragma omp parallel for num_threads(least(workers, calls_at_once)) schedule(static)
    for (int worker = 0; worker < workers; worker++)
        if (rows > columns)
            multiply_part(a, b, depth, keep, c, columns,
                          aligned_part_of(rows, CACHE_LINE, worker, workers), (span){0, columns});
        else
            multiply_part(a, b, depth, keep, c, columns, (span){0, rows},
                          aligned_part_of(columns, CACHE_LINE, worker, workers));
}
