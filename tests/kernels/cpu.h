/* The cpu back end, outside a run. */
#ifndef TESTS_KERNELS_CPU_H
#define TESTS_KERNELS_CPU_H

#include "plugins/operations/trial/suite.h"

/* Positions among the choices of `isa`. */
enum { BEST, AVX512, AVX2, BASELINE };

/* The plugin's state. */
typedef struct cpu_settings {
    int32_t isa;
    bool byte_dots;
} cpu_settings;

extern const rn_backend_host test_host;
extern char reason[1024];

/* False if this processor lacks the instructions. Fenced arrays end at a page that faults. */
bool open_cpu(rn_backend *, cpu_settings, int threads, bool fenced);

#endif
