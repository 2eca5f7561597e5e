/* For tests under the real mpirun. */
#ifndef TESTS_RANKS_H
#define TESTS_RANKS_H

#include "support.h"

#include <stdlib.h>

/* Open MPI 5 refuses the loopback interface on a machine that has another. */
#define ON_LOOPBACK "$(mpirun --version | grep -q ') 4[.]' && echo --mca oob_tcp_if_include lo) "

/* Ranks talk through shared memory alone. Open MPI's own leaks are not ours to fail on. */
#define MPIRUN \
    "ASAN_OPTIONS=abort_on_error=1:detect_leaks=0 timeout 200 mpirun --allow-run-as-root " \
    "--oversubscribe --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism " \
    "none " ON_LOOPBACK "--mca mpi_yield_when_idle 1 " \
    "--mca odls_base_sigkill_timeout 0 "

/* A command that starts a rank for each of these. Open MPI 5.0.7 crashes on `mpirun A : B`. */
#define EACH_ITS_OWN(...) ranks_that_run((const char *[]){__VA_ARGS__, NULL})

static inline const char *ranks_that_run(const char *const *commands)
{
    int count = 0;

    for (; commands[count]; count++)
        write_file(text("rank%d.sh", count), text("exec %s\n", commands[count]));
    return text(MPIRUN "-n %d sh -c '. ./rank$OMPI_COMM_WORLD_RANK.sh'", count);
}

/* 50 samples in batches of 12 end in a batch of 2, which leaves some ranks with none. No side of a
 * grid divides the 5 classes, the 13 hidden units or the 23 validation samples. */
static inline void enter_ranks_sandbox(void)
{
    enter_sandbox();
    write_idx("train", 50, 5, 1);
    write_idx("val", 23, 5, 2);
    write_file("net.ini", "[config]\n"
                          "base = tiny.ini\n"
                          "[model.backbone]\n"
                          "layer1 = stage width=4 blocks=1\n"
                          "[model.cls_head]\n"
                          "drop = none\n"
                          "fc = linear out=13\n"
                          "relu2 = relu\n"
                          "drop2 = dropout rate=0.2\n"
                          "fc2 = linear out=classes\n"
                          "[train]\n"
                          "batch = 12\n"
                          "weight_decay = 1e-3\n"
                          "[parallel]\n"
                          "sync_batchnorm = yes\n");
}

#define RANKS_SUITE(name) \
    TestSuite(name, .init = enter_ranks_sandbox, .fini = leave_sandbox, .timeout = 300)

#define needs_mpi() \
    do { \
        if (!exists(BUILD_TREE "/plugins/.libs/mpi.so")) \
            cr_skip_test("built without MPI"); \
    } while (0)

#endif
