/* Times the cpu back end on the operations' cases: time-kernels [OPERATION [THREADS]].
 * An operation with no cases at the scale of real models is timed on its first small one. */
#include "cpu.h"

#include <stdio.h>
#include <stdlib.h>

static bool print_timing(rn_backend *cpu, const rn_operation *operation, const rn_cases *cases,
                         int64_t number)
{
    trial t;

    if (time_case(&t, cpu, operation, cases, number) != RN_OK)
        return false;
    const double forward = t.timing.seconds[RN_GOING_FORWARD];

    printf("%-14s %9.3f %9.3f %8.1f %7.1f  %s%s\n", operation->name, 1e3 * forward,
           1e3 * t.timing.seconds[RN_GOING_BACKWARD], t.timing.flops / forward / 1e9,
           t.timing.bytes / forward / 1e9, t.subject,
           rn_is_declined(&t.choice) ? " (declined)" : "");
    return true;
}

static bool time_operation(rn_backend *cpu, const rn_operation *operation)
{
    bool has_large = false;

    for (const rn_cases *cases = operation->cases; cases->name; cases++)
        for (int64_t number = 0; cases->at_scale && number < cases->count; number++) {
            has_large = true;
            if (!print_timing(cpu, operation, cases, number))
                return false;
        }
    return has_large || print_timing(cpu, operation, operation->cases, 0);
}

int main(int count, char **words)
{
    const rn_operation *operation;
    rn_backend cpu;
    bool works = open_cpu(&cpu, (cpu_settings){BEST, true},
                          count > 2 ? (int)strtol(words[2], NULL, 10) : 1, false);

    printf("%s\n%-14s %9s %9s %8s %7s\n", cpu.description, "ms", "forward", "backward", "GFLOP/s",
           "GB/s");
    for (int64_t i = 0; works && (operation = rn_operation_at(i)); i++)
        if (count < 2 || strcmp(words[1], operation->name) == 0)
            works = time_operation(&cpu, operation);
    if (!works)
        fprintf(stderr, "%s\n", reason);
    return !works;
}
