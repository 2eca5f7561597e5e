/* Moves values into planes and out of them. */
#include "planes.h"

void plane_of_transpose(vector *to, const float *matrix, int64_t rows, int64_t count, int64_t plane)
{
    const float *from = matrix + plane * LANES * count;
    const int64_t lanes = rows - plane * LANES;

    for (int64_t first = 0; first < count; first += LANES) {
        vector square[LANES];

        UNROLLED
        for (int i = 0; i < LANES; i++) {
            __builtin_prefetch(from + (LANES * count + first * LANES + i * LANES), 0, 2);
            square[i] = i < lanes ? load_some(from + i * count + first, count - first) : splat(0);
        }
        transpose_square(square);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            if (first + i < count)
                to[first + i] = square[i];
    }
}

void add_to_transpose(const vector *from, float *matrix, int64_t rows, int64_t count, int64_t plane)
{
    float *to = matrix + plane * LANES * count;
    const int64_t lanes = rows - plane * LANES;

    for (int64_t first = 0; first < count; first += LANES) {
        vector square[LANES];

        UNROLLED
        for (int i = 0; i < LANES; i++) {
            __builtin_prefetch(to + (LANES * count + first * LANES + i * LANES), 0, 2);
            square[i] = first + i < count ? from[first + i] : splat(0);
        }
        transpose_square(square);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            if (i < lanes)
                add_some(to + i * count + first, square[i], count - first);
    }
}

void scatter_plane(view to, int64_t lanes, const vector *from, int64_t count, bool add)
{
    for (int64_t i = 0; i < count; i++, to.at += to.row)
        store_some(to.at, add ? from[i] + load_some(to.at, lanes) : from[i], lanes);
}
