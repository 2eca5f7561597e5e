#include "sums.h"

/* Whole waves on an H100's 132 multiprocessors, whether each holds 2, 3, 4 or 6 blocks. */
enum { BLOCKS_TO_FILL = 12 * 132, FEWEST_ROWS_EACH = 8 };

tiling tiling_for(int64_t sets, int64_t rows, int64_t columns)
{
    const int64_t octets = columns ? octets_in(columns) : 1, tiles = divide_up(octets, WARP);
    const int64_t across = divide_up(octets, tiles), down = LANES / across;
    const int64_t to_fill = sets ? BLOCKS_TO_FILL / (sets * tiles) : 0;
    const int64_t of_some_length = rows / (down * FEWEST_ROWS_EACH);
    const int64_t strips = to_fill < of_some_length ? to_fill : of_some_length;

    return (tiling){sets,
                    columns,
                    strips > 1 ? (uint32_t)strips : 1,
                    (uint32_t)tiles,
                    (uint32_t)across,
                    (uint32_t)down};
}

duo *carve_partials(carving *scratch, tiling by)
{
    return carve(scratch, by.strips * by.sets * by.columns, sizeof(duo));
}

totalling plan_sums(carving *scratch, int64_t sets, int64_t rows, int64_t columns)
{
    totalling sums = {tiling_for(sets, scratch ? rows : 0, columns), .factor = 1};

    if (sums.tiles.strips > 1)
        sums.partials = carve_partials(scratch, sums.tiles);
    return sums;
}

void join_sums(gpu *self, const totalling *sums)
{
    if (sums->partials && (sums->first || sums->second))
        LAUNCH(self, join_sums, sums->tiles.sets * (sums->one_column ? 1 : sums->tiles.columns),
               any_form(false), sums);
}

void sum_rows(gpu *self, const summing *op, bool narrow)
{
    LAUNCH(self, sum_rows, blocks_in(op->sums.tiles),
           FORM(narrow, op->sums.tiles.columns, op->values, op->weights.values), op);
    join_sums(self, &op->sums);
}

void combine(gpu *self, int64_t rows, combining op, bool narrow)
{
    LAUNCH(self, combine, rows * octets_in(op.columns),
           FORM(narrow, op.columns, op.a.values, op.b.values, op.y), &op);
}
