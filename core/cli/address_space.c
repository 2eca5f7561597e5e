/* Under `ulimit -v`, room that is reserved and never used counts like any other. */
#include "core/cli/cli.h"

#include "core/base/machine.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { STACK_BYTES = 2 << 20 };

void spare_address_space(void)
{
    pthread_attr_t attributes;

    /* A pthreads build would start a thread for each processor as it loads, and we use none. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    if (isinf(free_address_space()))
        return;
    /* As it loads, OpenBLAS maps 128 MiB for each thread that this allows, and never gives up
     * trying. A back end's own threads are set by run.threads. */
    setenv("OMP_NUM_THREADS", "1", 1);
    /* Each thread would have a heap of 64 MiB, and a stack of 8. */
    mallopt(M_ARENA_MAX, 1);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}
