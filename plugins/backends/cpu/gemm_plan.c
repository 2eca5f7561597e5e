/* Dividing a product between workers, so that they copy and add as little as possible. */
#include "gemm.h"
#include "strip.h"

#include <math.h>

/* What it takes to read a value of a or b, or to add one from a part of the depth, in
 * multiplications. */
enum { COST_OF_A = 10, COST_OF_B = 30, COST_OF_ADDING = 48 };
enum { LARGEST_PARTIAL_SUM = 1 << 20 /* floats for each worker */ };

static double cost_for_a_worker(const gemm_plan *p)
{
    const double rows = (double)round_up(divide_up(p->rows, p->row_parts), STRIP_ROWS);
    const double columns = (double)round_up(divide_up(p->columns, p->column_parts), STRIP_COLUMNS);
    const double depth = (double)divide_up(p->depth, p->depth_parts);
    const double reading = COST_OF_A * rows * ceil(columns / BLOCK_COLUMNS) + COST_OF_B * columns;

    return depth * (rows * columns + reading) +
           (p->depth_parts > 1 ? COST_OF_ADDING * rows * columns : 0);
}

gemm_plan plan_gemm(int64_t rows, int64_t columns, int64_t depth, bool may_cut_depth, int threads)
{
    const int workers = workers_for(rows * columns / 32 * depth, threads);
    gemm_plan best = {rows, columns, depth, workers, 1, 1, workers}, p = best;
    const int64_t deepest = may_cut_depth ? most(1, least(workers, depth / BLOCK_DEPTH)) : 1;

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
