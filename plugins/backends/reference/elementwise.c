/* Operations in which each output comes from one element of each input. */
#include "kernels.h"

#include <runner/random.h>

void reference_shift(rn_backend *backend, const rn_shift *op)
{
    const rn_extent e = op->extent;
    const int64_t frame = e.h * e.w * e.c, ahead = op->backward ? -1 : 1;

    (void)backend;
    for (int64_t i = 0; i < rn_volume(e); i++) {
        const int64_t c = i % e.c, offset = c < op->fold ? ahead : c < 2 * op->fold ? -ahead : 0;
        const int64_t t = i / frame % e.t + offset;
        const float value = t >= 0 && t < e.t ? op->x[i + offset * frame] : 0;

        op->y[i] = op->add_to_y ? op->y[i] + value : value;
    }
}

void reference_gate(rn_backend *backend, const rn_gate *op)
{
    (void)backend;
    /* A NaN leaves the gate open, so that it reaches the loss. */
    for (int64_t i = 0; i < op->count; i++)
        op->y[i] = op->gate[i] <= 0 ? 0 : op->x[i];
}

void reference_axpby(rn_backend *backend, const rn_axpby *op)
{
    (void)backend;
    for (int64_t i = 0; i < op->count; i++)
        op->y[i] = (op->a == 0 ? 0 : op->a * op->y[i]) + op->b * op->x[i];
}

void reference_dropout(rn_backend *backend, const rn_dropout *op)
{
    (void)backend;
    for (int64_t i = 0; i < op->count; i++) {
        const float draw = (float)(rn_scramble(op->key + (uint64_t)i) >> 40) * 0x1p-24f;

        op->y[i] = draw < op->rate ? 0 : op->x[i] * (1 / (1 - op->rate));
    }
}

void reference_transpose(rn_backend *backend, const rn_transpose *op)
{
    (void)backend;
    for (int64_t matrix = 0; matrix < op->count; matrix++) {
        const float *x = op->x + matrix * op->rows * op->columns;
        float *y = op->y + matrix * op->rows * op->columns;

        for (int64_t row = 0; row < op->rows; row++)
            for (int64_t column = 0; column < op->columns; column++)
                y[column * op->rows + row] = x[row * op->columns + column];
    }
}

void reference_standardize(rn_backend *backend, const rn_standardize *op)
{
    int64_t at = 0;

    (void)backend;
    for (int64_t outer = 0; outer < op->outer; outer++)
        for (int64_t c = 0; c < op->channels; c++)
            for (int64_t inner = 0; inner < op->inner; inner++, at++)
                op->y[at] = ((float)op->x[at] - op->mean[c]) / op->std[c];
}
