#include "standardize.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_standardize *op = arguments;
    const int64_t count = op->outer * op->channels * op->inner;

    return (rn_operands){.items = {
                             {"bytes", RN_GIVEN, &op->bytes, count, .dtype = RN_U8},
                             {"mean", RN_GIVEN, &op->mean, op->channels, .dtype = RN_F32},
                             {"std", RN_GIVEN, &op->std, op->channels, .dtype = RN_F32},
                             {"y", RN_OUTPUT, &op->y, .count = count},
                         }};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_standardize *op = arguments;
    int64_t at = 0;

    (void)backend;
    for (int64_t outer = 0; outer < op->outer; outer++)
        for (int64_t c = 0; c < op->channels; c++)
            for (int64_t inner = 0; inner < op->inner; inner++, at++)
                op->y.f32[at] = ((float)op->bytes[at] - op->mean[c]) / op->std[c];
}

/* ---- Cases ---- */

static void any_standardize(trial *t)
{
    rn_standardize op = {.channels = pick(t, 1, 5)};

    op.inner = toss(t) ? 1 : pick(t, 2, 300);
    op.outer = pick(t, 1, 15000 / op.inner);
    set_subject(t, "%d x %d x %d", (int)op.outer, (int)op.channels, (int)op.inner);
    op.bytes = random_bytes(t, "bytes", op.outer * op.channels * op.inner);
    op.mean = uniform(t, "mean", op.channels, 0, 255);
    op.std = uniform(t, "std", op.channels, 1, 100);
    try_forward(t, &op);
}

static const rn_cases cases[] = {{"standardize", any_standardize, 10, false}, {0}};

RN_OPERATION(standardize, .operands = operands, .cases = cases, .reference.forward = forward);
