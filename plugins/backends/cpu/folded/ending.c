/* From sums to the output: the folded norm and scale, the residual, the activation, the coding. */
#include "../functions.h"
#include "folded.h"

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
            own->coding.per_step[lane] = 1 / op->y_coding[k];
            own->coding.zero[lane] = op->y_coding[outputs + k];
        }
        own->factor[lane] = (float)line.factor;
        own->shift[lane] = (float)line.shift;
    }
}

typedef enum residual_kind { NO_RESIDUAL, FLOAT_RESIDUAL, CODED_RESIDUAL } residual_kind;

INLINE void finish_vector(int32_t function, residual_kind kind, bool is_coded, const ending *e,
                          some_sums sums, int64_t v, int64_t left)
{
    const channel_constants own = e->constants[v];
    const vector *sum = sums.rows[0] + (v - sums.vectors.first);
    const rn_in residual = e->op->residual;
    const rn_out y = {e->y};
    const int64_t origin = v * LANES - e->first;

    for (const int64_t *place = sums.places; place < sums.places + sums.count; place++) {
        const int64_t at = origin + *place;
        vector value = *sum * own.factor + own.shift;

        if (kind == FLOAT_RESIDUAL)
            value += load_some(residual.f32 + at, left);
        if (kind == CODED_RESIDUAL)
            value += load_bytes(residual.u8 + at, left) * own.residual_step;
        value = activate(function, value);
        if (is_coded)
            store_coded(y.u8 + at, value, own.coding, left);
        else
            store_some(y.f32 + at, value, left);
        sum += TILE_VECTORS;
    }
}

INLINE void finish_with(int32_t function, residual_kind kind, const ending *e, some_sums sums)
{
    const int64_t outputs = e->op->out.c;

    for (int64_t v = sums.vectors.first; v < sums.vectors.end; v++)
        if (e->op->y_is_coded)
            finish_vector(function, kind, true, e, sums, v, outputs - v * LANES);
        else
            finish_vector(function, kind, false, e, sums, v, outputs - v * LANES);
}

/* The usual endings each get a loop that asks no questions. */
void finish(const ending *e, const some_sums *sums)
{
    const rn_folded_conv *op = e->op;
    const int32_t function = op->activation;

    if (!op->has_residual)
        WITH_FUNCTION(function, finish_with, NO_RESIDUAL, e, *sums);
    else if (function == RN_RELU && op->residual_is_coded)
        finish_with(RN_RELU, CODED_RESIDUAL, e, *sums);
    else if (function == RN_RELU)
        finish_with(RN_RELU, FLOAT_RESIDUAL, e, *sums);
    else if (function == RN_IDENTITY && !op->residual_is_coded)
        finish_with(RN_IDENTITY, FLOAT_RESIDUAL, e, *sums);
    else
        finish_with(function, op->residual_is_coded ? CODED_RESIDUAL : FLOAT_RESIDUAL, e, *sums);
}
