/* Sums over the rows of a matrix. A thread sums some dozens of rows in float32, a block adds up its
 * threads, and a fold adds up the blocks in double precision. */
#ifndef CUDA_KERNELS_SUMS_H
#define CUDA_KERNELS_SUMS_H

#include "elementwise.h"

typedef struct __attribute__((aligned(ACCESS))) column_sums {
    floats first, second;
} column_sums;

static inline column_sums no_sums(void)
{
    const column_sums zeros = {all_of(0), all_of(0)};

    return zeros;
}

static inline column_sums with_terms(column_sums sums, floats values, floats factors)
{
    sums.first = plus(sums.first, values);
    sums.second = plus(sums.second, times(values, factors));
    return sums;
}

static inline void deliver_sums(const totalling *sums, int64_t i, float first, float second)
{
    const bool narrow = sums->first_is_narrow;

    if (sums->first)
        set_value(sums->first, i, narrow,
                  sums->factor * first + (sums->add ? value_at(sums->first, i, narrow) : 0));
    if (sums->second)
        sums->second[i] = sums->factor * second + (sums->add ? sums->second[i] : 0);
}

/* `parts` has the sums of all the block's threads. Each lane now takes a single column. */
static inline void finish_tally(const totalling *sums, const column_sums *parts, uint32_t block,
                                uint32_t lane)
{
    const tiling *by = &sums->tiles;
    const share top = share_of(by, block, lane / OCTET);
    const int k = (int)(lane % OCTET);
    duo total = {0, 0};

    if (lane / OCTET >= by->across || k >= top.count)
        return;
    for (uint32_t row = 0; row < by->down; row++) {
        const column_sums *part = &parts[row * by->across + lane / OCTET];

        total = duo_of(total.first + part->first.at[k], total.second + part->second.at[k]);
    }
    const int64_t i = top.set * by->columns + top.column + k;

    if (sums->partials)
        *(duo *)WRITE_TO(sums->partials + top.strip * by->sets * by->columns + i, sizeof total,
                         false) = total;
    else
        deliver_sums(sums, i, total.first, total.second);
}

/* A lane's part of the sums of one column of one set, which is number `i` of them all. */
static inline pair strips_of(const totalling *sums, int64_t i, int lane)
{
    const int64_t each = sums->tiles.sets * sums->tiles.columns;
    pair total = {0, 0};

    for (int64_t strip = lane; strip < sums->tiles.strips; strip += JOIN_LANES) {
        const duo part =
            *(const duo *)READ_FROM(sums->partials + strip * each + i, sizeof(duo), false);

        total = pair_of(total.first + part.first, total.second + part.second);
    }
    return total;
}

static inline pair join_sums_part(const totalling *sums, int64_t i, int lane, form shape)
{
    const int64_t columns = sums->one_column ? sums->tiles.columns : 1;
    pair total = {0, 0};

    (void)shape;
    for (int64_t column = 0; column < columns; column++) {
        const pair part = strips_of(sums, i * columns + column, lane);

        total = pair_of(total.first + part.first, total.second + part.second);
    }
    return total;
}

static inline void join_sums_done(const totalling *sums, int64_t i, pair total, form shape)
{
    (void)shape;
    deliver_sums(sums, i, (float)total.first, (float)total.second);
}

static inline column_sums sum_rows_rows(const summing *op, share its, form shape)
{
    const int64_t columns = op->sums.tiles.columns, base = position_in(&op->kept, its.set);
    column_sums sums = no_sums();

    for (int64_t row = its.first; row < points_in(op->summed); row += its.step) {
        const cell at = cell_at(base + position_in(&op->summed, row), its.column, columns);
        floats values = load(op->values, at, shape);

        if (op->weights.values)
            values = times(values, load_repeated(&op->weights, at, columns, shape));
        sums.first = plus(sums.first, values);
    }
    return sums;
}

#endif
