/* For LD_PRELOAD: says when the OpenMP build of OpenBLAS 0.3.26 would start threads of its own. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef void product(int, int, int, int, int, int, float, const float *, int, const float *, int,
                     float, float *, int);
product cblas_sgemm;
void openblas_set_num_threads(int);

/* That build forgets this at its next product. */
void openblas_set_num_threads(int count)
{
    (void)count;
}

void cblas_sgemm(int order, int turn_a, int turn_b, int m, int n, int k, float alpha,
                 const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                 int c_stride)
{
    /* The back end's own OpenMP library is the one to ask, whichever compiler built it. */
    void *backend = dlopen(getenv("CPU_MODULE"), RTLD_LAZY | RTLD_NOLOAD);
    int (*in_parallel)(void), (*most_threads)(void);
    product *real;

    *(void **)&real = dlsym(backend, "cblas_sgemm");
    *(void **)&in_parallel = dlsym(backend, "omp_in_parallel");
    *(void **)&most_threads = dlsym(backend, "omp_get_max_threads");
    fputs(in_parallel() || most_threads() == 1 ? "one thread\n" : "a team\n", stderr);
    real(order, turn_a, turn_b, m, n, k, alpha, a, a_stride, b, b_stride, beta, c, c_stride);
}
