/* The cpu back end: the reference one, with everything that takes time replaced. */
#include "../reference/reference.h"
#include "cpu.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { AUTO, AVX512, AVX2, BASELINE };
enum { HUGE_PAGE = 2 << 20 };

static const char *const isa_names[] = {"auto", "avx512", "avx2", "baseline"};

typedef struct settings {
    int32_t isa;
} settings;

static const rn_option options[] = {
    RN_CHOICE(settings, isa, "auto", "The instruction set; auto takes the processor's best.",
              .choices = "auto, avx512, avx2, baseline"),
    RN_OPTIONS_END,
};

typedef void installer(rn_backend_ops *);

/* NULL if this processor cannot run them. */
static installer *kernels_for(int32_t isa)
{
#ifdef __x86_64__
    if (isa == AVX512 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        return install_avx512;
    if (isa == AVX2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return install_avx2;
#endif
    return isa == BASELINE ? install_baseline : NULL;
}

/* Huge pages save address translations, and spread a block evenly over the cache's sets. */
static void *allocate(rn_backend *backend, size_t bytes)
{
    void *memory;

    if (bytes < HUGE_PAGE)
        return reference_ops.allocate(backend, bytes);
    if (posix_memalign(&memory, HUGE_PAGE, bytes) != 0)
        return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static rn_status open_cpu(rn_backend *backend)
{
    const settings *wanted = rn_state(backend);
    int32_t isa = wanted->isa;

    while (wanted->isa == AUTO && !kernels_for(isa))
        isa++;
    installer *install = kernels_for(isa);

    if (!install)
        return rn_refuse(backend, "this processor has no %s; leave isa at auto", isa_names[isa]);
    RN_TRY(prepare_blas(backend));
    backend->ops = reference_ops;
    backend->ops.allocate = allocate;
    backend->ops.linear_forward = linear_forward;
    backend->ops.linear_backward = linear_backward;
    install(&backend->ops);
    backend->device = RN_HOST;
    snprintf(backend->description, sizeof backend->description, "%s, OpenBLAS %s, %d thread%s",
             isa_names[isa], openblas_get_corename(), backend->threads,
             backend->threads == 1 ? "" : "s");
    return RN_OK;
}

RN_BACKEND(cpu, sizeof(settings), .summary = "Vector kernels and OpenBLAS on OpenMP threads.",
           .options = options, .open = open_cpu);
