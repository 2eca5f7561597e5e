#include "plugins/operations/transpose.h"
#include "kernels.h"

/* The columns from `column`, as many as a vector holds, of one matrix. */
static void transpose_strip(const float *x, float *y, int64_t rows, int64_t columns, int64_t column)
{
    for (int64_t row = 0; row < rows; row += LANES) {
        vector square[LANES];

        UNROLLED
        for (int i = 0; i < LANES; i++)
            square[i] = row + i < rows
                            ? load_some(x + (row + i) * columns + column, columns - column)
                            : splat(0);
        transpose_square(square);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            if (column + i < columns)
                store_some(y + (column + i) * rows + row, square[i], rows - row);
    }
}

static void transpose(rn_backend *backend, const void *arguments)
{
    const rn_transpose *op = arguments;
    const int64_t size = op->rows * op->columns, strips = divide_up(op->columns, LANES);
    const int workers = workers_for(op->count * size, backend->threads);

    EACH_WORKER(worker, workers) {
        const span tasks = part_of(op->count * strips, worker, workers);

        for (int64_t task = tasks.first; task < tasks.end; task++)
            transpose_strip(op->x.f32 + task / strips * size, op->y.f32 + task / strips * size,
                            op->rows, op->columns, task % strips * LANES);
    }
}

RN_KERNEL(transpose, RN_F32, .forward = transpose);
