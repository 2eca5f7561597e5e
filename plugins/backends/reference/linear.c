/* y = x weight' + bias, and its gradients. */
#include "kernels.h"

static double dot(const float *a, int64_t a_step, const float *b, int64_t b_step, int64_t count)
{
    double sum = 0;

    for (int64_t i = 0; i < count; i++)
        sum += (double)a[i * a_step] * b[i * b_step];
    return sum;
}

void reference_linear_forward(rn_backend *backend, const rn_linear *op)
{
    const int64_t inputs = op->inputs, outputs = op->outputs;

    (void)backend;
    for (int64_t row = 0; row < op->rows; row++)
        for (int64_t k = 0; k < outputs; k++) {
            const double sum = dot(op->x + row * inputs, 1, op->weight + k * inputs, 1, inputs);
            float *y = &op->y[row * outputs + k];

            *y = (float)(sum + (op->bias ? op->bias[k] : 0) + (op->add_to_y ? *y : 0));
        }
}

void reference_linear_backward(rn_backend *backend, const rn_linear *op)
{
    const int64_t rows = op->rows, inputs = op->inputs, outputs = op->outputs;
    const float one = 1;

    (void)backend;
    for (int64_t row = 0; op->dx && row < rows; row++)
        for (int64_t c = 0; c < inputs; c++)
            op->dx[row * inputs + c] =
                (float)dot(op->dy + row * outputs, 1, op->weight + c, inputs, outputs);
    for (int64_t k = 0; op->dweight && k < outputs; k++)
        for (int64_t c = 0; c < inputs; c++)
            op->dweight[k * inputs + c] += (float)dot(op->dy + k, outputs, op->x + c, inputs, rows);
    for (int64_t k = 0; op->dbias && k < outputs; k++)
        op->dbias[k] += (float)dot(op->dy + k, outputs, &one, 0, rows);
}
