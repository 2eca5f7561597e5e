/* Sharing panels out among workers, and laying their weights out. */
#include "folded.h"

#include <string.h>

share share_for(const rn_folded_conv *op, int64_t rows, int64_t row_bytes, int64_t weight_bytes,
                int worker, int workers)
{
    const int64_t panels = panel_count(op);
    int64_t best = 1;
    double lowest = INFINITY;

    for (int64_t strips = 1; strips <= least(workers, panels); strips++) {
        const double own_rows = (double)divide_up(rows, workers / strips);
        const double own_part = (double)divide_up(panels, strips) / (double)panels;
        /* Reading a weight from afar takes about as long as using it for so many rows. */
        const double cost =
            (own_rows + 12) * own_part * (double)weight_bytes + 12 * own_rows * (double)row_bytes;

        if (workers % strips == 0 && cost < lowest) {
            lowest = cost;
            best = strips;
        }
    }
    return (share){part_of(rows, worker / best, workers / best),
                   part_of(panels, worker % best, best)};
}

/* Up to a vector's worth of steps of one output's weights. Bytes become signed. */
INLINE vector load_steps(const rn_folded_conv *op, int64_t at, int64_t bytes)
{
    const integers signs = (integers){0} + (op->is_int8 ? (int32_t)0x80808080u : 0);
    integers steps = signs;

    if (bytes >= (int64_t)sizeof steps)
        memcpy(&steps, op->weight.u8 + at, sizeof steps);
    else
        memcpy(&steps, op->weight.u8 + at, (size_t)bytes);
    return (vector)(steps ^ signs);
}

void pack_panel(const rn_folded_conv *op, patch_shape patch, int64_t panel, vector *packed)
{
    const span vectors = vectors_of(op, panel);
    const int64_t width = length(vectors), row_bytes = patch.runs * patch.run_bytes;

    packed += vectors.first * patch.runs * patch.run_steps;
    for (int64_t v = 0; v < width; v++)
        for (int64_t run = 0; run < patch.runs; run++)
            for (int64_t step = 0; step < patch.run_steps; step += LANES) {
                const int64_t k = (vectors.first + v) * LANES;
                const int64_t at = k * row_bytes + run * patch.run_bytes + step * STEP;
                vector square[LANES];

                UNROLLED
                for (int i = 0; i < LANES; i++)
                    square[i] = k + i < op->out.c ? load_steps(op, at + i * row_bytes,
                                                               patch.run_bytes - step * STEP)
                                                  : splat(0);
                transpose_square(square);
                for (int64_t i = 0; i < least(LANES, patch.run_steps - step); i++)
                    packed[(run * patch.run_steps + step + i) * width + v] = square[i];
            }
}
