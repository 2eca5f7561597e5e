#include "trial.h"

#include "../reference.h"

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

static void play(trial *t, candidates all, rn_backend *backend, scenario *script, int64_t number)
{
    *t = (trial){.backend = backend,
                 .number = number,
                 .random = rn_random_for(number, "trial", 0, 0),
                 .precision = all.backends->precision,
                 .fenced = all.fenced};
    script(t);
    collect_arrays(t);
}

/* Errors are measured against the largest value in the array, as sums may cancel. */
static double tolerance_for(const trial *t, const float *wanted, size_t count)
{
    const bool is_rough = t->multiplies && t->precision;
    double largest = is_rough ? 1 : 0.1;

    for (size_t i = 0; i < count; i++)
        if (isfinite(wanted[i]) && fabsf(wanted[i]) > largest)
            largest = fabsf(wanted[i]);
    return largest * (is_rough ? ldexp(8, -t->precision) : 3e-5);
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

static rn_status judge(candidates all, rn_backend *backend, scenario *script, const trial *expected)
{
    trial actual, again = {0};

    play(&actual, all, backend, script, expected->number);
    for (int i = 0; actual.status == RN_OK && i < actual.count; i++) {
        const array *got = &actual.arrays[i], *wanted = &expected->arrays[i];

        if (got->likeness == CLOSE)
            require_close(&actual, got, wanted);
        else
            require(&actual, is_identical(got, wanted), "%s has the wrong bytes", got->name);
    }
    if (actual.status == RN_OK && !backend->varies)
        play(&again, all, backend, script, expected->number);
    for (int i = 0; again.status == RN_OK && i < again.count; i++)
        require(&again, is_identical(&again.arrays[i], &actual.arrays[i]),
                "%s differs from one call to the next", again.arrays[i].name);
    discard_arrays(&actual, 0);
    discard_arrays(&again, 0);
    return verdict(actual.status == RN_OK ? &again : &actual, backend);
}

rn_status compare_backends(candidates all, scenario *script, int64_t cases)
{
    rn_backend reference = {.ops = reference_ops, .description = "the reference"};
    rn_status status = RN_OK;

    reference.host = all.backends->host;
    for (int64_t number = 0; status == RN_OK && number < cases; number++) {
        trial expected;

        play(&expected, all, &reference, script, number);
        status = verdict(&expected, &reference);
        for (int i = 0; status == RN_OK && i < all.count; i++)
            status = judge(all, &all.backends[i], script, &expected);
        discard_arrays(&expected, 0);
    }
    return status;
}
