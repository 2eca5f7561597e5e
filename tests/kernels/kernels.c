#include "cpu.h"
#include "plugins/operations/activation.h"

#include <criterion/criterion.h>
#include <stdlib.h>

TestSuite(kernels, .timeout = 600);

/* OPERATION=conv in the environment narrows these tests to that one. */
static bool is_chosen(const rn_operation *operation)
{
    const char *only = getenv("OPERATION");

    return !only || (operation && strcmp(operation->name, only) == 0);
}

Test(kernels, conform_at_every_instruction_set_on_1_2_and_5_threads)
{
    static const int thread_counts[] = {1, 2, 5};
    rn_backend backends[9];
    candidates all = {backends, 0, true};
    suite_part part;

    for (int32_t isa = AVX512; isa <= BASELINE; isa++)
        for (int i = 0; i < 3; i++)
            all.count += open_cpu(&backends[all.count], isa, thread_counts[i], true);
    cr_assert_geq(all.count, 3, "%s", reason);
    for (int i = 0; (part = suite_part_at(i)).cases; i++) {
        bool declined;

        if (is_chosen(part.operation))
            cr_expect_eq(compare_backends(all, part.operation, part.cases, &declined), RN_OK,
                         "%s: %s", part.cases->name, reason);
    }
}

static bool has_gradients(const rn_operation *operation)
{
    return operation->reference.backward || operation->reverse ||
           strcmp(operation->name, "cross_entropy") == 0;
}

Test(kernels, reference_gradients_match_finite_differences)
{
    const rn_operation *operation;

    for (int64_t i = 0; (operation = rn_operation_at(i)); i++) {
        int64_t checked = 0;

        if (!is_chosen(operation))
            continue;
        for (const rn_cases *cases = operation->cases; cases->name; cases++)
            if (!cases->at_scale)
                cr_expect_eq(check_gradients(&test_host, operation, cases, &checked), RN_OK,
                             "%s: %s", cases->name, reason);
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
