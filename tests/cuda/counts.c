/* What each step costs, from the end of one update to the end of the next:
 *   launches  kernels, copies and library calls that the device runs
 *   calls     those that the host makes, where a whole graph is one
 *   waits     times that the host stops until a stream is empty
 *   sums      NCCL's
 *   bytes     read and written in device memory. A library call counts each operand once, and its
 *             workspace twice. Our kernels count every access but those to short vectors, so a row
 *             that is read again from the cache counts again. */
#include "stand_in.h"

#include <stdio.h>

counts counted;

/* The bytes are known only once the stream has got this far. */
static bool write_line(void *arguments)
{
    const counts *step = arguments;
    FILE *file = fopen(getenv("STAND_IN_COUNTS"), "a");

    assert(file);
    fprintf(file,
            "{\"launches\": %.0f, \"calls\": %.0f, \"waits\": %.0f, \"sums\": %.0f, "
            "\"bytes\": %.0f}\n",
            step->launches, step->calls, step->waits, step->sums, counted.bytes);
    fclose(file);
    counted.bytes = 0;
    return true;
}

void end_step(cudaStream_t stream)
{
    if (!getenv("STAND_IN_COUNTS"))
        return;
    lock_device();
    add_gate(stream, write_line, &counted, sizeof counted);
    counted = (counts){.bytes = counted.bytes};
    unlock_device();
}
