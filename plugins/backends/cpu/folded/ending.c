/* From sums to the output: the folded norm and scale, the residual, the activation, the coding. */
#include "../functions.h"
#include "folded.h"
#include "rounding.h"

#include <string.h>

void prepare_constants(const rn_folded_conv *op, channel_constants *constants)
{
    const int64_t outputs = op->out.c;

    memset(constants, 0, (size_t)divide_up(outputs, LANES) * sizeof *constants);
    for (int64_t k = 0; k < outputs; k++) {
        channel_constants *own = &constants[k / LANES];
        const int64_t lane = k % LANES;
        rn_affine line = rn_fold_channel(op, k);

        if (op->residual_is_coded) {
            own->residual_step[lane] = op->residual_coding[k];
            line.shift -= (double)op->residual_coding[k] * op->residual_coding[outputs + k];
        }
        if (op->y_is_coded) {
            own->per_step[lane] = 1 / op->y_coding[k];
            own->zero[lane] = (int32_t)op->y_coding[outputs + k];
        }
        own->factor[lane] = (float)line.factor;
        own->shift[lane] = (float)line.shift;
    }
}

INLINE void finish_with(int32_t function, const ending *e, const sums_row *sums,
                        const int64_t *positions, int64_t count, span vectors)
{
    const rn_folded_conv *op = e->op;
    const bool is_int8 = op->is_int8, is_coded = op->y_is_coded;
    const float *float_residual = op->residual_is_coded ? NULL : op->residual.f32;
    const uint8_t *coded_residual = op->residual_is_coded ? op->residual.u8 : NULL;
    const int64_t outputs = op->out.c;
    const rn_out y = {e->y};

    for (int64_t v = vectors.first; v < vectors.end; v++) {
        const channel_constants own = e->constants[v];
        const int64_t left = outputs - v * LANES, origin = v * LANES - e->first * outputs;

        for (int64_t row = 0; row < count; row++) {
            const int64_t at = origin + positions[row] * outputs;
            const vector sum = sums[row][v - vectors.first];
            vector value = is_int8 ? __builtin_convertvector((integers)sum, vector) : sum;

            value = value * own.factor + own.shift;
            if (float_residual)
                value += load_some(float_residual + at, left);
            if (coded_residual)
                value += load_bytes(coded_residual + at, left) * own.residual_step;
            value = activate(function, value);
            if (is_coded)
                store_coded(y.u8 + at, value, own.per_step, own.zero, left);
            else
                store_some(y.f32 + at, value, left);
        }
    }
}

void finish(const ending *e, const sums_row *sums, const int64_t *positions, int64_t count,
            span vectors)
{
    WITH_FUNCTION(e->op->activation, finish_with, e, sums, positions, count, vectors);
}
