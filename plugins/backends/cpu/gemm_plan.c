/* Dividing a product between workers, so that they copy and add as little as possible. */
#include "gemm.h"
#include "strip.h"

#include <math.h>

/* What it takes to pack a value, or to add one from a part of the depth, in multiplications. */
enum { PACKING_COST = 12, ADDING_COST = 48, LARGEST_PARTIAL_SUM = 1 << 20 };

static double cost_for_a_worker(const gemm_plan *p)
{
    const double rows = (double)round_up(divide_up(p->rows, p->row_parts), STRIP_ROWS);
    const double columns = (double)round_up(divide_up(p->columns, p->column_parts), STRIP_COLUMNS);
    const double depth = (double)divide_up(p->depth, p->depth_parts);

    return depth * (rows * columns + PACKING_COST * (rows * ceil(columns / MAX_DEPTH) + columns)) +
           (p->depth_parts > 1 ? ADDING_COST * rows * columns : 0);
}

gemm_plan plan_gemm(int64_t rows, int64_t columns, int64_t depth, bool may_cut_depth, int threads)
{
    const int workers = workers_for(rows * columns / 32 * depth, threads);
    gemm_plan best = {rows, columns, depth, workers, 1, 1, workers}, p = best;
    const int64_t deepest = may_cut_depth ? most(1, least(workers, depth / MAX_DEPTH)) : 1;

    for (p.depth_parts = 1; p.depth_parts <= deepest; p.depth_parts++)
        for (p.column_parts = 1; p.column_parts * p.depth_parts <= workers; p.column_parts++) {
            p.row_parts = workers / p.depth_parts / p.column_parts;
            p.workers = p.row_parts * p.column_parts * p.depth_parts;
            const int64_t sums = rows * columns / p.row_parts / p.column_parts;

            if ((p.depth_parts == 1 || sums <= LARGEST_PARTIAL_SUM) &&
                cost_for_a_worker(&p) < cost_for_a_worker(&best))
                best = p;
        }
    return best;
}

gemm_part part_of_gemm(const gemm_plan *p, int worker)
{
    const int tile = worker % (p->row_parts * p->column_parts);

    return (gemm_part){
        aligned_part_of(p->rows, STRIP_ROWS, tile / p->column_parts, p->row_parts),
        aligned_part_of(p->columns, STRIP_COLUMNS, tile % p->column_parts, p->column_parts),
        part_of(p->depth, worker / (p->row_parts * p->column_parts), p->depth_parts)};
}
