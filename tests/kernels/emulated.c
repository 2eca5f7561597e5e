/* The conformance suite on the cpu back end, for an emulator to run: it needs no Criterion, and
 * unlike `runner check-plugin` it has no deadline. */
#include "cpu.h"

#include <stdio.h>

int main(void)
{
    rn_backend backends[2];
    suite_part part;
    int parts = 0, failures = 0;

    /* On two threads, int8 does without the instructions that are made for it. */
    if (!open_cpu(&backends[0], (cpu_settings){BEST, true}, 1, true) ||
        !open_cpu(&backends[1], (cpu_settings){BEST, false}, 2, true) ||
        !backends[0].has_byte_dots) {
        fprintf(stderr, "no back end with dot products of bytes: %s\n", reason);
        return 1;
    }
    for (; (part = suite_part_at(parts)).cases; parts++) {
        bool declined;

        if (compare_backends((candidates){backends, 2, true}, part.operation, part.cases,
                             &declined) != RN_OK) {
            printf("FAIL  %s: %s\n", part.cases->name, reason);
            failures++;
        }
    }
    printf("%d parts, %d failed\n", parts, failures);
    /* The first part is of memory, and the others go missing if the linker drops the operations. */
    return failures > 0 || parts < 2;
}
