#include "gemm_pack.h"
#include "functions.h"

INLINE void pack_rows(int32_t function, float *strip, area from)
{
    for (int64_t row = 0; row < from.rows; row++, strip += ROW_STRIDE, from.data += from.stride) {
        int64_t k = 0;

        for (; k + LANES <= from.width; k += LANES)
            store(strip + k, activate(function, load(from.data + k)));
        if (k < from.width)
            store(strip + k, activate(function, load_some(from.data + k, from.width - k)));
    }
    for (int64_t row = from.rows; row < STRIP_ROWS; row++, strip += ROW_STRIDE)
        for (int64_t k = 0; k < from.width; k += LANES)
            store(strip + k, splat(0));
}

static void pack_turned(float *strip, area from, float *sums)
{
    for (int64_t i = 0; i < STRIP_ROWS; i += LANES) {
        const int64_t left = most(0, from.width - i);
        vector sum = {0};

        for (int64_t k = 0; k < from.rows; k++) {
            const vector values = load_some(from.data + k * from.stride + i, left);

            store(strip + k * STRIP_ROWS + i, values);
            sum += values;
        }
        if (sums && left)
            add_some(sums + i, sum, left);
    }
}

INLINE void pack_panels(int32_t function, float *panels, area from, const float *scales)
{
    for (int64_t k = 0; k < from.rows; k++, from.data += from.stride) {
        const float scale = scales ? scales[k] : 1;
        float *to = panels + k * STRIP_COLUMNS;

        for (int64_t first = 0; first < from.width; first += STRIP_COLUMNS) {
            UNROLLED
            for (int j = 0; j < STRIP_COLUMNS; j += LANES) {
                const vector values =
                    load_some(from.data + first + j, most(0, from.width - first - j));

                store(to + first * from.rows + j, scale * activate(function, values));
            }
        }
    }
}

static void transpose_panels(float *panels, area from, const float *scales)
{
    for (int64_t row = 0; row < round_up(from.rows, STRIP_COLUMNS); row += LANES) {
        const int64_t rows = most(0, from.rows - row), inside = row % STRIP_COLUMNS;
        const vector factors = scales ? load_some(scales + row, rows) : splat(1);

        for (int64_t k = 0; k < from.width; k += LANES) {
            float *to = panels + (row - inside) * from.width + k * STRIP_COLUMNS + inside;
            const float *square = from.data + row * from.stride + k;

            if (rows >= LANES && k + LANES <= from.width)
                transpose_into(to, STRIP_COLUMNS, square, from.stride, LANES, LANES, factors);
            else
                transpose_into(to, STRIP_COLUMNS, square, from.stride, rows, from.width - k,
                               factors);
        }
    }
}

void pack_block(const gemm *g, span depth, span columns, float *panels, float *bias)
{
    const area from = area_of_factor(&g->b, depth, columns);
    const float *scales = g->b.scales;

    if (g->b.transposed)
        transpose_panels(panels, from, scales ? scales + columns.first : NULL);
    else
        WITH_FUNCTION(g->b.function, pack_panels, panels, from,
                      scales ? scales + depth.first : NULL);
    for (int64_t i = 0, at = columns.first; g->bias && i < BLOCK_COLUMNS; i++, at++)
        bias[i] = at < columns.end ? g->bias[at] * (scales ? scales[at] : 1) : 0;
}

void pack_strip(const factor *a, span rows, span depth, bool adds_to_sums, float *strip)
{
    const area from = area_of_factor(a, rows, depth);

    if (a->transposed)
        pack_turned(strip, from, a->sums && adds_to_sums ? a->sums + rows.first : NULL);
    else
        WITH_FUNCTION(a->function, pack_rows, strip, from);
}
