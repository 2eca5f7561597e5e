/* Copies of matrices in the layout that `multiply` reads fastest. */
#include "multiply.h"
#include "tile.h"

void pack(float *panel, const float *matrix, int64_t stride, int64_t rows, int64_t columns)
{
    for (int64_t row = 0; row < rows; row++)
        copy_row(panel + row * PANEL, matrix + row * stride, columns);
}

void pack_transposed(float *panel, const float *matrix, int64_t stride, int64_t rows,
                     int64_t columns)
{
    for (int64_t column = 0; column < columns; column += LANES)
        for (int64_t row = 0; row < rows; row += LANES) {
            float *to = panel + row * PANEL + column;
            const float *from = matrix + column * stride + row;

            if (row + LANES <= rows && column + LANES <= columns)
                transpose_into(to, PANEL, from, stride, LANES, LANES, splat(1));
            else
                transpose_into(to, PANEL, from, stride, columns - column, rows - row, splat(1));
        }
}
