#include "transpose.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_transpose *op = arguments;
    const int64_t count = op->count * op->rows * op->columns;

    return (rn_operands){.items = {
                             {"x", RN_INPUT, &op->x, count, .gradient = &op->dx},
                             {"y", RN_OUTPUT, &op->y, count, .gradient = &op->dy},
                         }};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_transpose *op = arguments;

    (void)backend;
    for (int64_t matrix = 0; matrix < op->count; matrix++) {
        const float *x = op->x.f32 + matrix * op->rows * op->columns;
        float *y = op->y.f32 + matrix * op->rows * op->columns;

        for (int64_t row = 0; row < op->rows; row++)
            for (int64_t column = 0; column < op->columns; column++)
                y[column * op->rows + row] = x[row * op->columns + column];
    }
}

static void reverse(void *arguments)
{
    rn_transpose *op = arguments;

    *op = (rn_transpose){op->count, op->columns, op->rows, op->dy, .y = op->dx};
}

/* ---- Cases ---- */

static void any_transpose(trial *t)
{
    rn_transpose op = {.count = pick(t, 1, 9)};

    op.rows = pick(t, 1, 70);
    op.columns = pick(t, 1, 70);
    set_subject(t, "%d x %d x %d", (int)op.count, (int)op.rows, (int)op.columns);
    try_both_passes(t, &op);
}

static const rn_cases cases[] = {{"transpose", any_transpose, 12, false}, {0}};

RN_OPERATION(transpose, .operands = operands, .cases = cases, .reverse = reverse,
             .reference.forward = forward);
