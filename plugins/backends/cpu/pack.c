/* Copies of matrices in the layout that `multiply` reads fastest. */
#include "multiply.h"

void pack(float *panel, const float *matrix, int64_t stride, int64_t rows, int64_t columns)
{
    for (int64_t row = 0; row < rows; row++)
        copy_row(panel + row * PANEL, matrix + row * stride, columns);
}

INLINE void pack_square(float *panel, const float *matrix, int64_t stride, int64_t rows,
                        int64_t columns)
{
    vector square[LANES];

    UNROLLED
    for (int i = 0; i < LANES; i++)
        square[i] = i < columns ? load_some(matrix + i * stride, rows) : splat(0);
    transpose_square(square);
    UNROLLED
    for (int i = 0; i < LANES; i++)
        if (i < rows)
            store(panel + i * PANEL, square[i]);
}

void pack_transposed(float *panel, const float *matrix, int64_t stride, int64_t rows,
                     int64_t columns)
{
    for (int64_t column = 0; column < columns; column += LANES)
        for (int64_t row = 0; row < rows; row += LANES) {
            float *to = panel + row * PANEL + column;
            const float *from = matrix + column * stride + row;

            if (row + LANES <= rows && column + LANES <= columns)
                pack_square(to, from, stride, LANES, LANES);
            else
                pack_square(to, from, stride, rows - row, columns - column);
        }
}
