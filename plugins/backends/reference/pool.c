/* Max and average pooling. */
#include "kernels.h"

#include <math.h>
#include <string.h>

static float average_at(const rn_pool *op, int64_t position, int64_t c)
{
    const int64_t taps = rn_taps(&op->window);
    double sum = 0;

    for (int64_t tap = 0; tap < taps; tap++) {
        const int64_t source = source_of(op->in, op->out, &op->window, position, tap);

        if (source != IN_PADDING)
            sum += op->x[source * op->in.c + c];
    }
    return (float)(sum / (double)taps);
}

static float maximum_at(const rn_pool *op, int64_t position, int64_t c)
{
    float best = -INFINITY;
    uint8_t winner = RN_NO_TAP;

    for (int64_t tap = 0; tap < rn_taps(&op->window); tap++) {
        const int64_t source = source_of(op->in, op->out, &op->window, position, tap);

        if (source == IN_PADDING)
            continue;
        const float value = op->x[source * op->in.c + c];

        if (winner == RN_NO_TAP || value > best || isnan(value)) {
            best = value;
            winner = (uint8_t)tap;
        }
    }
    if (op->winners)
        op->winners[position * op->out.c + c] = winner;
    return best;
}

void reference_pool_forward(rn_backend *backend, const rn_pool *op)
{
    (void)backend;
    for (int64_t position = 0; position < rn_positions(op->out); position++)
        for (int64_t c = 0; c < op->out.c; c++)
            op->y[position * op->out.c + c] =
                op->average ? average_at(op, position, c) : maximum_at(op, position, c);
}

void reference_pool_backward(rn_backend *backend, const rn_pool *op)
{
    const int64_t taps = rn_taps(&op->window), channels = op->in.c;

    (void)backend;
    memset(op->dx, 0, (size_t)rn_volume(op->in) * sizeof *op->dx);
    for (int64_t position = 0; position < rn_positions(op->out); position++)
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t source = source_of(op->in, op->out, &op->window, position, tap);

            for (int64_t c = 0; source != IN_PADDING && c < channels; c++) {
                const int64_t at = position * channels + c;

                if (op->average)
                    op->dx[source * channels + c] += op->dy[at] / (float)taps;
                else if (op->winners[at] == tap)
                    op->dx[source * channels + c] += op->dy[at];
            }
        }
}
