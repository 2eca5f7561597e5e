/* Commands on the disk of tests/faults/disk.c. */
#ifndef TESTS_FAULTY_DISK_H
#define TESTS_FAULTY_DISK_H

#include "support.h"

#include <stdio.h>
#include <stdlib.h>

#define ON_FAULTY_DISK \
    "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 " \
    "LD_PRELOAD=$BUILD/tests/faults/.libs/disk.so FAULT=%s "

enum { KILLED = 137 };

/* As under `make faults`. */
static inline bool tries_all(void)
{
    return getenv("RUNNER_TEST_ALL_FAULTS");
}

#define show_figure(format, ...) \
    (tries_all() ? printf("%s: " format "\n", criterion_current_test->name, __VA_ARGS__) : 0)

#endif
