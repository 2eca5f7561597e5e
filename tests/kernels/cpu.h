/* The cpu back end, outside a run. */
#ifndef TESTS_KERNELS_CPU_H
#define TESTS_KERNELS_CPU_H

#include "plugins/operations/trial/suite.h"

/* Positions among the choices of `isa`, which is all that the plugin's state holds. */
enum { BEST, AVX512, AVX2, BASELINE };

extern const rn_backend_host test_host;
extern char reason[1024];

/* False if this processor lacks the instructions. Fenced arrays end at a page that faults. */
bool open_cpu(rn_backend *, int32_t isa, int threads, bool fenced);

#endif
