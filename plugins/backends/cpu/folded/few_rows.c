/* A product with very few rows, which would use packed weights hardly more than once. They are
 * transposed in registers instead. The terms are added in the direct product's order, so a sample
 * gets the same bits in a batch of any size. */
#include "folded.h"

static int64_t nothing(const rn_folded_conv *op)
{
    (void)op;
    return 0;
}

/* Adds the terms of `depth` inputs from number `c`, for the vector of outputs at `weights`. */
INLINE void add_terms(const rn_folded_conv *op, int rows, vector *sums, const float *weights,
                      int64_t outputs, int64_t c, int64_t depth)
{
    const int64_t inputs = op->in.c;
    vector square[LANES];

    UNROLLED
    for (int i = 0; i < LANES; i++) {
        __builtin_prefetch(weights + LANES * (inputs + c) + i * LANES, 0, 2);
        square[i] = load_some(weights + least(i, outputs - 1) * inputs + c, depth);
    }
    transpose_square(square);
    UNROLLED
    for (int i = 0; i < LANES; i++) {
        UNROLLED
        for (int row = 0; row < rows; row++)
            if (i < depth)
                sums[row] +=
                    op->x.f32[least(row, rn_positions(op->in) - 1) * inputs + c + i] * square[i];
    }
}

INLINE void make_vector(const folded_job *job, int rows, int64_t v)
{
    const rn_folded_conv op = *job->op;
    const float *weights = op.weight.f32 + v * LANES * op.in.c;
    const int64_t outputs = op.out.c - v * LANES;
    int64_t places[FEW_ROWS], c = 0;
    vector sums[FEW_ROWS] = {0};
    sums_row done[FEW_ROWS];

    for (; c + LANES <= op.in.c; c += LANES)
        add_terms(&op, rows, sums, weights, outputs, c, LANES);
    if (c < op.in.c)
        add_terms(&op, rows, sums, weights, outputs, c, op.in.c - c);
    UNROLLED
    for (int row = 0; row < rows; row++) {
        done[row][0] = sums[row];
        places[row] = row * op.out.c;
    }
    finish(&job->ending, &(some_sums){done, places, rn_positions(op.out), {v, v + 1}});
}

static void run(const folded_job *job, int worker, char *scratch)
{
    const span mine = part_of(divide_up(job->op->out.c, LANES), worker, job->workers);

    (void)scratch;
    for (int64_t v = mine.first; v < mine.end; v++)
        if (rn_positions(job->op->out) == 1)
            make_vector(job, 1, v);
        else
            make_vector(job, FEW_ROWS, v);
}

const folded_method few_rows_method = {nothing, NULL, nothing, run, false};
