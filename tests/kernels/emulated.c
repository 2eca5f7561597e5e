/* The folded kernels against their reference, with no library but libc, for an emulator to run. */
#include "plugins/operations/folded_conv.h"
#include "plugins/operations/host_memory.h"
#include "plugins/operations/trial/trial.h"

#include <stdarg.h>
#include <stdio.h>

RN_LIST_BOUNDS("rn_kernels_" ISA, rn_kernel, first_kernel, end_of_kernels);

static void RN_PRINTF(1) print_reason(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

int main(void)
{
    static const rn_backend_host host = {print_reason, NULL};
    rn_backend backends[2] = {{.description = "pairs of bytes"},
                              {.description = "dot products", .has_byte_dots = true}};
    int failures = 0;

    for (int i = 0; i < 2; i++) {
        backends[i].host = &host;
        backends[i].threads = 1 + i;
        backends[i].ops = rn_host_memory;
        backends[i].kernels = (rn_kernels){first_kernel, end_of_kernels - first_kernel};
    }
    for (const rn_cases *cases = rn_folded_conv_cases; !cases->at_scale; cases++) {
        bool declined;
        const bool passes =
            compare_backends((candidates){backends, 2, false}, &rn_folded_conv_operation, cases,
                             &declined) == RN_OK &&
            !declined;

        printf("%s  %s\n", passes ? "ok  " : "FAIL", cases->name);
        failures += !passes;
    }
    return failures > 0;
}
