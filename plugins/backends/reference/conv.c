/* Convolution from its definition. The scratch memory holds the sums, as doubles. */
#include "kernels.h"

#include <string.h>

static int64_t weight_count(const rn_conv *op)
{
    return op->out.c * rn_taps(&op->window) * (op->in.c / op->groups);
}

size_t reference_conv_scratch(rn_backend *backend, const rn_conv *op, bool backward)
{
    const int64_t sums = backward ? rn_volume(op->in) + weight_count(op) + op->out.c : op->out.c;

    (void)backend;
    return (size_t)sums * sizeof(double);
}

void reference_conv_forward(rn_backend *backend, const rn_conv *op)
{
    const int64_t taps = rn_taps(&op->window);
    const int64_t inputs = op->in.c / op->groups, outputs = op->out.c / op->groups;
    double *y = op->scratch;

    (void)backend;
    for (int64_t position = 0; position < rn_positions(op->out); position++) {
        for (int64_t k = 0; k < op->out.c; k++)
            y[k] = op->bias ? op->bias[k] : 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t source = source_of(op->in, op->out, &op->window, position, tap);

            if (source == IN_PADDING)
                continue;
            for (int64_t k = 0; k < op->out.c; k++) {
                const float *x = op->x + source * op->in.c + k / outputs * inputs;
                const float *weight = op->weight + (k * taps + tap) * inputs;
                double sum = 0;

                for (int64_t c = 0; c < inputs; c++)
                    sum += (double)x[c] * weight[c];
                y[k] += sum;
            }
        }
        for (int64_t k = 0; k < op->out.c; k++)
            op->y[position * op->out.c + k] = (float)y[k];
    }
}

static void deliver(float *gradient, const double *sums, int64_t count, bool add)
{
    for (int64_t i = 0; gradient && i < count; i++)
        gradient[i] = (float)(add ? gradient[i] + sums[i] : sums[i]);
}

void reference_conv_backward(rn_backend *backend, const rn_conv *op)
{
    const int64_t taps = rn_taps(&op->window);
    const int64_t inputs = op->in.c / op->groups, outputs = op->out.c / op->groups;
    double *dx = op->scratch, *dweight = dx + rn_volume(op->in);
    double *dbias = dweight + weight_count(op);

    memset(op->scratch, 0, reference_conv_scratch(backend, op, true));
    for (int64_t position = 0; position < rn_positions(op->out); position++) {
        const float *dy = op->dy + position * op->out.c;

        for (int64_t k = 0; k < op->out.c; k++)
            dbias[k] += dy[k];
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t source = source_of(op->in, op->out, &op->window, position, tap);

            if (source == IN_PADDING)
                continue;
            for (int64_t k = 0; k < op->out.c; k++) {
                const int64_t x_at = source * op->in.c + k / outputs * inputs;
                const int64_t weight_at = (k * taps + tap) * inputs;

                for (int64_t c = 0; op->dx && c < inputs; c++)
                    dx[x_at + c] += (double)dy[k] * op->weight[weight_at + c];
                for (int64_t c = 0; op->dweight && c < inputs; c++)
                    dweight[weight_at + c] += (double)dy[k] * op->x[x_at + c];
            }
        }
    }
    deliver(op->dx, dx, rn_volume(op->in), op->add_to_dx);
    deliver(op->dweight, dweight, weight_count(op), true);
    deliver(op->dbias, dbias, op->out.c, true);
}
