/* The stem's two products for a 3x3 kernel over one channel. The nine weights, or their gradients,
 * stay in registers while the positions go by, which leaves memory as the only limit. */
#include "grey.h"

enum { VECTORS = GREY_COLUMNS / LANES };

void multiply_by_nine(const product *shared)
{
    const product p = *shared;
    const int64_t line = p.a_depth.index[3];

    for (int64_t column = 0; column < p.columns; column += GREY_COLUMNS) {
        vector weights[GREY_TAPS][VECTORS];
        float *y = p.c + column;

        UNROLLED
        for (int i = 0; i < GREY_TAPS * VECTORS; i++)
            weights[i / VECTORS][i % VECTORS] =
                load(p.b + i / VECTORS * p.b_stride + column + i % VECTORS * LANES);
        for (int64_t row = 0; row < p.rows; row++, y += p.c_rows.stride) {
            const float *patch = p.a + p.a_rows.index[row];
            vector sums[VECTORS];

            UNROLLED
            for (int j = 0; j < VECTORS; j++) {
                sums[j] = p.add ? load(y + j * LANES) : splat(0);
                UNROLLED
                for (int tap = 0; tap < GREY_TAPS; tap++)
                    sums[j] += patch[tap / 3 * line + tap % 3] * weights[tap][j];
            }
            UNROLLED
            for (int j = 0; j < VECTORS; j++) {
                fetch_ahead(y + j * LANES);
                store(y + j * LANES, sums[j]);
            }
        }
    }
}

void multiply_into_nine(const product *shared)
{
    const product p = *shared;
    const int64_t line = p.a_rows.index[3];

    for (int64_t column = 0; column < p.columns; column += GREY_COLUMNS) {
        vector sums[GREY_TAPS][VECTORS] = {0};
        const float *dy = p.b + column;

        for (int64_t k = 0; k < p.depth; k++, dy += p.b_stride) {
            const float *patch = p.a + p.a_depth.index[k];

            UNROLLED
            for (int j = 0; j < VECTORS; j++) {
                const vector gradient = stream_some(dy + j * LANES, LANES);

                UNROLLED
                for (int tap = 0; tap < GREY_TAPS; tap++)
                    sums[tap][j] += patch[tap / 3 * line + tap % 3] * gradient;
            }
        }
        UNROLLED
        for (int i = 0; i < GREY_TAPS * VECTORS; i++) {
            float *to = p.c + i / VECTORS * p.c_rows.stride + column + i % VECTORS * LANES;

            store(to, sums[i / VECTORS][i % VECTORS] + (p.add ? load(to) : splat(0)));
        }
    }
}
