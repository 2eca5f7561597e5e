#include "linear.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_linear *op = arguments;

    return (rn_operands){
        .items = {
            {"x", RN_INPUT, &op->x, op->rows * op->inputs, &op->dx, .kept = true},
            {"weight", RN_WEIGHT, &op->weight, op->outputs * op->inputs, .gradient = &op->dweight},
            {"bias", RN_WEIGHT, &op->bias, op->outputs, &op->dbias, RN_F32, .optional = true},
            {"y", RN_OUTPUT, &op->y, op->rows * op->outputs, &op->dy, .adds = &op->add_to_y},
        }};
}

static double flops(const void *arguments)
{
    const rn_linear *op = arguments;

    return 2 * (double)op->rows * (double)op->inputs * (double)op->outputs;
}

static double dot(const float *a, int64_t a_step, const float *b, int64_t b_step, int64_t count)
{
    double sum = 0;

    for (int64_t i = 0; i < count; i++)
        sum += (double)a[i * a_step] * b[i * b_step];
    return sum;
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;
    const int64_t inputs = op->inputs, outputs = op->outputs;

    (void)backend;
    for (int64_t row = 0; row < op->rows; row++)
        for (int64_t k = 0; k < outputs; k++) {
            const double sum =
                dot(op->x.f32 + row * inputs, 1, op->weight.f32 + k * inputs, 1, inputs);
            float *y = &op->y.f32[row * outputs + k];

            *y = (float)(sum + (op->bias ? op->bias[k] : 0) + (op->add_to_y ? *y : 0));
        }
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;
    const int64_t rows = op->rows, inputs = op->inputs, outputs = op->outputs;
    const float one = 1;

    (void)backend;
    for (int64_t row = 0; op->dx.f32 && row < rows; row++)
        for (int64_t c = 0; c < inputs; c++)
            op->dx.f32[row * inputs + c] =
                (float)dot(op->dy.f32 + row * outputs, 1, op->weight.f32 + c, inputs, outputs);
    for (int64_t k = 0; op->dweight && k < outputs; k++)
        for (int64_t c = 0; c < inputs; c++)
            op->dweight[k * inputs + c] +=
                (float)dot(op->dy.f32 + k, outputs, op->x.f32 + c, inputs, rows);
    for (int64_t k = 0; op->dbias && k < outputs; k++)
        op->dbias[k] += (float)dot(op->dy.f32 + k, outputs, &one, 0, rows);
}

/* ---- Cases ---- */

static void try_linear(trial *t, int64_t rows, int64_t inputs, int64_t outputs)
{
    rn_linear op = {.rows = rows, .inputs = inputs, .outputs = outputs};

    set_subject(t, "%d rows, %d to %d features", (int)rows, (int)inputs, (int)outputs);
    try_both_passes(t, &op);
}

static void any_linear(trial *t)
{
    const int64_t rows = t->number % 3 ? pick(t, 3, 90) : pick(t, 1, 2), inputs = pick(t, 1, 200);

    try_linear(t, rows, inputs, pick(t, 1, 90));
}

static void transformer_linear(trial *t)
{
    static const int64_t widths[][2] = {{384, 1152}, {384, 384}, {384, 1536}, {1536, 384}};

    try_linear(t, (int64_t)16 * 257, widths[t->number][0], widths[t->number][1]);
}

static const rn_cases cases[] = {
    {"linear layers", any_linear, 24, false},
    {"a transformer's linear layers", transformer_linear, 4, true},
    {0},
};

RN_OPERATION(linear, .operands = operands, .flops = flops, .cases = cases,
             .reference = {.forward = forward, .backward = backward});
