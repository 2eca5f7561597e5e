/* The cpu back end: ordinary memory, and vector kernels for each instruction set. */
#include "blas.h"
#include "plugins/operations/host_memory.h"
#include "plugins/operations/list.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined __aarch64__
#include <sys/auxv.h>
#endif

enum { AUTO, AVX512, AVX2, BASELINE };
enum { HUGE_PAGE = 2 << 20 };

static const char *const isa_names[] = {"auto", "avx512", "avx2", "baseline"};

typedef struct settings {
    int32_t isa;
    bool byte_dots;
} settings;

static const rn_option options[] = {
    RN_CHOICE(settings, isa, "auto", "The instruction set; auto takes the processor's best.",
              .choices = "auto, avx512, avx2, baseline"),
    RN_BOOL(settings, byte_dots, "yes",
            "Use VNNI or Arm's dot product for int8, if the processor has it. No result changes."),
    RN_OPTIONS_END,
};

RN_LIST_BOUNDS("rn_kernels_baseline", rn_kernel, for_baseline, end_for_baseline);
#ifdef __x86_64__
RN_LIST_BOUNDS("rn_kernels_avx2", rn_kernel, for_avx2, end_for_avx2);
RN_LIST_BOUNDS("rn_kernels_avx512", rn_kernel, for_avx512, end_for_avx512);
#endif

/* None if this processor cannot run them. */
static rn_kernels kernels_for(int32_t isa)
{
#ifdef __x86_64__
    if (isa == AVX512 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        return (rn_kernels){for_avx512, end_for_avx512 - for_avx512};
    if (isa == AVX2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return (rn_kernels){for_avx2, end_for_avx2 - for_avx2};
#endif
    return (rn_kernels){for_baseline, isa == BASELINE ? end_for_baseline - for_baseline : 0};
}

static bool has_byte_dots(int32_t isa)
{
#ifdef __x86_64__
    enum { FEATURES = 7, AVX_VNNI = 1 << 4 };
    unsigned a, b, c, d;

    if (isa == AVX2)
        return __get_cpuid_count(FEATURES, 1, &a, &b, &c, &d) && a & AVX_VNNI;
    return isa == AVX512 && __builtin_cpu_supports("avx512vnni");
#elif defined __aarch64__
    return isa == BASELINE && getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    (void)isa;
    return false;
#endif
}

/* Huge pages save address translations, and spread a block evenly over the cache's sets. */
static void *allocate(rn_backend *backend, size_t bytes)
{
    void *memory;

    if (bytes < HUGE_PAGE)
        return rn_host_memory.allocate(backend, bytes);
    if (posix_memalign(&memory, HUGE_PAGE, bytes) != 0)
        return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static rn_status open_cpu(rn_backend *backend)
{
    const settings *wanted = rn_state(backend);
    int32_t isa = wanted->isa;

    while (wanted->isa == AUTO && !kernels_for(isa).count)
        isa++;
    backend->kernels = kernels_for(isa);
    if (!backend->kernels.count)
        return rn_refuse(backend, "this processor has no %s; leave isa at auto", isa_names[isa]);
    RN_TRY(prepare_blas(backend));
    backend->ops = rn_host_memory;
    backend->ops.allocate = allocate;
    backend->device = RN_HOST;
    backend->has_byte_dots = wanted->byte_dots && has_byte_dots(isa);
    snprintf(backend->description, sizeof backend->description, "%s, OpenBLAS %s, %d thread%s",
             isa_names[isa], openblas_get_corename(), backend->threads,
             backend->threads == 1 ? "" : "s");
    return RN_OK;
}

RN_BACKEND(cpu, sizeof(settings), .summary = "Vector kernels and OpenBLAS on OpenMP threads.",
           .options = options, .open = open_cpu);
