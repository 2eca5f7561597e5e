#include "trial.h"

#include "../host_memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool require(trial *t, bool holds, const char *format, ...)
{
    va_list arguments;

    if (holds || t->status != RN_OK)
        return t->status == RN_OK;
    va_start(arguments, format);
    vsnprintf(t->fault, sizeof t->fault, format, arguments);
    va_end(arguments);
    t->status = RN_FAILED;
    return false;
}

void set_subject(trial *t, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(t->subject, sizeof t->subject, format, arguments);
    va_end(arguments);
}

/* `pattern` has the aim, the operation and the case's number. */
static void play(trial *t, const trial *pattern, rn_backend *backend, const rn_cases *cases)
{
    *t = *pattern;
    t->backend = backend;
    t->random = rn_random_for(t->number, "trial", 0, 0);
    cases->play(t);
    collect_arrays(t);
}

/* Errors are measured against the largest value in the array, as sums may cancel. */
static double tolerance_for(const trial *t, const float *wanted, size_t count)
{
    double largest = is_rough(t) ? 1 : 0.1;

    for (size_t i = 0; i < count; i++)
        if (isfinite(wanted[i]) && fabsf(wanted[i]) > largest)
            largest = fabsf(wanted[i]);
    return largest * (is_rough(t) ? ldexp(8, -t->precision) : t->narrow ? 0x1p-7 : 3e-5);
}

static void require_close(trial *t, const array *actual, const array *expected)
{
    const float *got = contents_of(actual), *wanted = contents_of(expected);
    const size_t count = expected->bytes / sizeof(float);
    const double tolerance = tolerance_for(t, wanted, count);

    for (size_t i = 0; i < count; i++)
        if (!(got[i] == wanted[i] || fabsf(got[i] - wanted[i]) <= tolerance ||
              (isnan(got[i]) && isnan(wanted[i]))))
            require(t, false, "%s[%zu] is %.7g, not %.7g", actual->name, i, got[i], wanted[i]);
}

static bool is_identical(const array *a, const array *b)
{
    return a->likeness == OPAQUE || memcmp(contents_of(a), contents_of(b), a->bytes) == 0;
}

static rn_status verdict(const trial *t, const rn_backend *backend)
{
    if (*t->fault) /* otherwise the back end has given the reason itself */
        return rn_fail(backend, "%s, in case %d (%s) on %s", t->fault, (int)t->number, t->subject,
                       t->backend->description);
    return t->status;
}

static rn_status judge(const trial *pattern, rn_backend *backend, const rn_cases *cases,
                       const trial *expected, bool *declined)
{
    trial actual, again = {0};

    play(&actual, pattern, backend, cases);
    *declined &= actual.choice.operation && rn_is_declined(&actual.choice);
    for (int i = 0; actual.status == RN_OK && i < actual.count; i++) {
        const array *got = &actual.arrays[i], *wanted = &expected->arrays[i];

        if (got->likeness == CLOSE)
            require_close(&actual, got, wanted);
        else
            require(&actual, is_identical(got, wanted), "%s has the wrong bytes", got->name);
    }
    if (actual.status == RN_OK && !backend->varies)
        play(&again, pattern, backend, cases);
    for (int i = 0; again.status == RN_OK && i < again.count; i++)
        require(&again, is_identical(&again.arrays[i], &actual.arrays[i]),
                "%s differs from one call to the next", again.arrays[i].name);
    discard_arrays(&actual, 0);
    discard_arrays(&again, 0);
    return verdict(actual.status == RN_OK ? &again : &actual, backend);
}

static rn_backend reference_backend(const rn_backend_host *host)
{
    return (rn_backend){.host = host, .ops = rn_host_memory, .description = "the reference"};
}

rn_status compare_backends(candidates all, const rn_operation *operation, const rn_cases *cases,
                           bool *declined)
{
    rn_backend reference = reference_backend(all.backends->host);
    trial pattern = {
        .operation = operation, .precision = all.backends->precision, .fenced = all.fenced};
    rn_status status = RN_OK;

    pattern.narrow = is_tried_narrow(all.backends, operation);
    *declined = true;
    for (; status == RN_OK && pattern.number < cases->count; pattern.number++) {
        trial expected;

        play(&expected, &pattern, &reference, cases);
        status = verdict(&expected, &reference);
        for (int i = 0; status == RN_OK && i < all.count; i++)
            status = judge(&pattern, &all.backends[i], cases, &expected, declined);
        discard_arrays(&expected, 0);
    }
    return status;
}

rn_status check_gradients(const rn_backend_host *host, const rn_operation *operation,
                          const rn_cases *cases, int64_t *checked)
{
    enum { MOST_CASES = 12 }; /* each takes dozens of forward passes */
    rn_backend reference = reference_backend(host);
    trial pattern = {.aim = DIFFERENCING, .operation = operation}, played;

    for (; pattern.number < cases->count && pattern.number < MOST_CASES; pattern.number++) {
        play(&played, &pattern, &reference, cases);
        discard_arrays(&played, 0);
        RN_TRY(verdict(&played, &reference));
        *checked += played.slopes_checked;
    }
    return RN_OK;
}

rn_status time_case(trial *t, rn_backend *backend, const rn_operation *operation,
                    const rn_cases *cases, int64_t number)
{
    const trial pattern = {
        .aim = TIMING, .operation = operation, .number = number, .wants_every_gradient = true};

    play(t, &pattern, backend, cases);
    discard_arrays(t, 0);
    return verdict(t, backend);
}
