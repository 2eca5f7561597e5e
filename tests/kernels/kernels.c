#include "cpu.h"
#include "plugins/operations/activation.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char playing[400];

static void explain_crash(int signal_number)
{
    if (write(STDERR_FILENO, playing, strlen(playing)) >= 0)
        signal(signal_number, SIG_DFL);
}

static void announce(const rn_operation *operation, const rn_cases *cases)
{
    snprintf(
        playing, sizeof playing,
        "crashed in '%s' of the operation %s. Does its backward pass read an operand that is not "
        ".kept, or write a gradient that is NULL? Does it have its .room, and the right counts?\n",
        cases->name, operation ? operation->name : "(none)");
}

/* OPERATION=conv in the environment narrows these tests to that one, and has them say what they
 * did. */
static const char *only;

static bool is_chosen(const rn_operation *operation)
{
    return !only || (operation && strcmp(operation->name, only) == 0);
}

static void prepare(void)
{
    int64_t position = 0;

    only = getenv("OPERATION");
    while (rn_operation_at(position) && !is_chosen(rn_operation_at(position)))
        position++;
    cr_assert(rn_operation_at(position), "there is no operation '%s' in this build", only);
    signal(SIGSEGV, explain_crash);
    signal(SIGABRT, explain_crash);
}

TestSuite(kernels, .init = prepare, .timeout = 600);

Test(kernels, conform_at_every_instruction_set_on_1_2_and_5_threads)
{
    static const int thread_counts[] = {1, 2, 5};
    rn_backend backends[9];
    candidates all = {backends, 0, true};
    suite_part part;

    /* On two threads, int8 does without the instructions that are made for it. */
    for (int32_t isa = AVX512; isa <= BASELINE; isa++)
        for (int i = 0; i < 3; i++)
            all.count +=
                open_cpu(&backends[all.count], (cpu_settings){isa, i != 1}, thread_counts[i], true);
    cr_assert_geq(all.count, 3, "%s", reason);
    for (int i = 0; (part = suite_part_at(i)).cases; i++) {
        bool declined;

        if (!is_chosen(part.operation))
            continue;
        announce(part.operation, part.cases);
        cr_expect_eq(compare_backends(all, part.operation, part.cases, &declined), RN_OK, "%s: %s",
                     part.cases->name, reason);
        if (only)
            fprintf(stderr, "%s: %s\n", part.cases->name,
                    declined ? "cpu has no kernel that accepts these"
                             : "cpu's kernel was compared");
    }
}

static bool has_gradients(const rn_operation *operation)
{
    return rn_has_backward(operation) || strcmp(operation->name, "cross_entropy") == 0;
}

Test(kernels, reference_gradients_match_finite_differences)
{
    const rn_operation *operation;

    for (int64_t i = 0; (operation = rn_operation_at(i)); i++) {
        int64_t checked = 0;

        if (!is_chosen(operation))
            continue;
        for (const rn_cases *cases = operation->cases; cases->name; cases++) {
            announce(operation, cases);
            if (!cases->at_scale)
                cr_expect_eq(check_gradients(&test_host, operation, cases, &checked), RN_OK,
                             "%s: %s", cases->name, reason);
        }
        if (only)
            fprintf(stderr, "%s: %d slopes were checked\n", only, (int)checked);
        cr_expect(checked >= 10 || !has_gradients(operation),
                  "the cases of %s had only %d slopes to check", operation->name, (int)checked);
    }
}

static void steeper_backward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    rn_activation_operation.reference.backward(backend, op);
    for (int64_t i = 0; i < op->count; i++)
        op->dx.f32[i] *= 1.1f;
}

Test(kernels, a_gradient_that_is_a_tenth_off_is_found)
{
    rn_operation spoilt = rn_activation_operation;
    int64_t checked = 0;

    spoilt.reference.backward = steeper_backward;
    cr_assert_neq(check_gradients(&test_host, &spoilt, spoilt.cases, &checked), RN_OK);
    cr_assert(strstr(reason, "the gradient of x["), "%s", reason);
}
