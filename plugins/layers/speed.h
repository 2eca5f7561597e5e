/* What makes these layers' plain loops fast. Threads take whole samples and sums keep their order,
 * so the number of threads changes no result. */
#ifndef LAYERS_SPEED_H
#define LAYERS_SPEED_H

#include <runner/layer.h>

/* Such a function needs a name that no other file of the module has, as clang makes it global.
 * The choice between clones is made before ThreadSanitizer has started, which it cannot bear. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

/* Before a loop whose turns do not depend on each other. */
#define IN_VECTORS _Pragma("omp simd")

/* Calls `work` for each part from 0 to count - 1, on the call's threads. */
static inline void in_parallel(const rn_instance *layer, const rn_layer_call *call, int64_t count,
                               void (*work)(const rn_instance *, const rn_layer_call *, int64_t))
{
#pragma omp parallel for num_threads(call->threads)
    for (int64_t part = 0; part < count; part++)
        work(layer, call, part);
}

#endif
