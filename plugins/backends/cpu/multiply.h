/* The matrix product under every convolution. */
#ifndef CPU_MULTIPLY_H
#define CPU_MULTIPLY_H

#include "kernels.h"

/* The most columns in one product. A packed matrix, or panel, has rows of this length. */
enum { PANEL = 64 };

/* Element i lies at i * stride, or at index[i] * stride if there is an index. */
typedef struct axis {
    int64_t stride;
    const int64_t *index;
} axis;

INLINE int64_t offset_of(axis along, int64_t i)
{
    return (along.index ? along.index[i] : i) * along.stride;
}

/* Rows of memory that will be needed soon. */
typedef struct region {
    const float *data;
    axis along;
    int64_t rows, width;
    int64_t row, column; /* how far it has been fetched */
} region;

/* What to bring into the cache while multiplying, when the memory bus would otherwise idle. */
typedef struct lookahead {
    region regions[2];
} lookahead;

/* c = a b, or c += a b. */
typedef struct product {
    int64_t rows, columns, depth;
    const float *a;
    axis a_rows, a_depth; /* one of the strides is 1; if the depth has an index, its own */
    const float *b;       /* its rows are read in whole vectors */
    int64_t b_stride;
    float *c;
    axis c_rows;
    bool add;
    bool fetch_a, fetch_c; /* it is not in the cache yet */
    bool streams_c;        /* it goes past the cache; its rows are whole, aligned vectors */
    lookahead *ahead;      /* or NULL */
    const float *upcoming; /* where the next product's weights or sums begin, or NULL */
} product;

void multiply(const product *) PER_ISA(multiply);

/* Fill a panel's rows from a matrix, or from its transpose, padding them to whole vectors. */
void pack(float *panel, const float *matrix, int64_t stride, int64_t rows, int64_t columns)
    PER_ISA(pack);
void pack_transposed(float *panel, const float *matrix, int64_t stride, int64_t rows,
                     int64_t columns) PER_ISA(pack_transposed);

INLINE void copy_row(float *to, const float *from, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        store(to + i, load_some(from + i, count - i));
}

static inline region region_of(const float *data, int64_t stride, int64_t rows, int64_t width)
{
    if (width == stride && rows > 0)
        return (region){.data = data, .rows = 1, .width = rows * width};
    return (region){.data = data, .along = {.stride = stride}, .rows = rows, .width = width};
}

#endif
