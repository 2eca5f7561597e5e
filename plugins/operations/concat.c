#include "concat.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_concat *op = arguments;
    rn_operands list = {
        .items = {{"y", RN_OUTPUT, &op->y, op->rows * rn_joined_width(op), .gradient = &op->dy}}};

    for (int i = 0; i < RN_MAX_PARTS && op->widths[i]; i++)
        list.items[i + 1] = (rn_operand){"part", RN_INPUT, &op->parts[i], op->rows * op->widths[i],
                                         .gradient = &op->dparts[i]};
    return list;
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_concat *op = arguments;
    float *y = op->y.f32;

    (void)backend;
    for (int64_t row = 0; row < op->rows; row++)
        for (int i = 0; i < RN_MAX_PARTS; i++)
            for (int64_t k = 0; k < op->widths[i]; k++)
                *y++ = op->parts[i].f32[row * op->widths[i] + k];
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_concat *op = arguments;
    const float *dy = op->dy.f32;

    (void)backend;
    for (int64_t row = 0; row < op->rows; row++)
        for (int i = 0; i < RN_MAX_PARTS; dy += op->widths[i++])
            for (int64_t k = 0; op->dparts[i].f32 && k < op->widths[i]; k++)
                op->dparts[i].f32[row * op->widths[i] + k] = dy[k];
}

/* ---- Cases ---- */

static void any_concat(trial *t)
{
    rn_concat op = {.rows = pick(t, 1, 200)};
    const int64_t parts = pick(t, 2, RN_MAX_PARTS);

    for (int i = 0; i < parts; i++)
        op.widths[i] = pick(t, 1, 70);
    set_subject(t, "%d rows of %d parts", (int)op.rows, (int)parts);
    try_both_passes(t, &op);
}

static const rn_cases cases[] = {{"concatenation", any_concat, 14, false}, {0}};

RN_OPERATION(concat, .operands = operands, .cases = cases,
             .reference = {.forward = forward, .backward = backward});
