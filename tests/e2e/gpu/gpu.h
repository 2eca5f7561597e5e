/* For tests of the cuda back end under the stand-in of tests/cuda. */
#ifndef TESTS_GPU_H
#define TESTS_GPU_H

#include "support.h"

#include <stdlib.h>

#define STAND_IN "$BUILD/tests/cuda/.libs"
#define ON_STAND_IN " run.backend=cuda --plugin-dir " STAND_IN " "
#define IN_FLOAT32 ON_STAND_IN "backend.cuda.precision=float32 "
#define IN_BFLOAT16 ON_STAND_IN "backend.cuda.precision=bfloat16 "

/* These tests choose their back end, so they run in only one of the passes. */
static inline void need_cuda(void)
{
    const char *pass = getenv("RUNNER_TEST_BACKEND");

    if (!exists(BUILD_TREE "/plugins/.libs/cuda.so"))
        cr_skip_test("built without CUDA");
    if (pass && strcmp(pass, "cpu") != 0)
        cr_skip_test("it runs in the cpu pass");
    /* cuDNN starts cuBLASLt as it plans, which leaks when it finds no GPU. */
    write_file("leaks", "leak:cublasLtCreate\n");
    setenv("LSAN_OPTIONS", "suppressions=leaks:print_suppressions=0", 1);
}

/* What the stand-in counted for one step, from 1. */
static inline const json_t *counts_of_step(const char *file, int step)
{
    return parse_json(succeeds("sed -n %dp %s", step, file).out);
}

#endif
