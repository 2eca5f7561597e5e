/* The cpu back end at every instruction set that this machine has, on 1, 2 and 5 threads. */
#ifndef TESTS_KERNELS_CPU_H
#define TESTS_KERNELS_CPU_H

#include "plugins/backends/reference/conformance/suite.h"

#include <criterion/criterion.h>

/* Fails the test unless they all conform. Their arrays end at a page that faults. */
void assert_cpu_conforms(const char *name, scenario *, int64_t cases);

#endif
