/* Matrices that are cut into planes. A plane is LANES neighbouring columns, so each of its rows is
 * one vector. Where rows are positions and columns are channels, and a plane's rows follow one
 * another, a pass over it keeps all that it knows of the channels in registers. */
#ifndef CPU_PLANES_H
#define CPU_PLANES_H

#include "kernels.h"

/* The strides, in floats, lead to the next row and to the next plane. */
typedef struct view {
    float *at;
    int64_t row, plane;
} view;

static inline int64_t planes_in(int64_t columns)
{
    return divide_up(columns, LANES);
}

/* An ordinary matrix, row after row. */
static inline view by_rows(const float *at, int64_t stride)
{
    return (view){(float *)at, stride, LANES};
}

/* Plane after plane. */
static inline view by_planes(const vector *at, int64_t rows)
{
    return (view){(float *)at, LANES, rows * LANES};
}

static inline view view_from(view whole, int64_t row, int64_t plane)
{
    return (view){whole.at + row * whole.row + plane * whole.plane, whole.row, whole.plane};
}

/* Of a view that is `by_planes`. */
static inline vector *vectors_at(view whole, int64_t row, int64_t plane)
{
    return (vector *)view_from(whole, row, plane).at;
}

enum { MAX_ERRANDS = 24 };

/* Memory that will be needed soon. Products fetch it into the cache as they go, when the bus would
 * otherwise idle. */
typedef struct errands {
    struct errand {
        const char *at;
        int64_t bytes;
    } items[MAX_ERRANDS];
    int first, end;
    int64_t bytes, pace; /* in all, and for each step of the product at hand */
} errands;

static inline void fetch_later(errands *list, const void *at, int64_t floats)
{
    const int64_t bytes = floats * (int64_t)sizeof(float);
    struct errand *last = list->end > list->first ? &list->items[list->end - 1] : NULL;

    if (last && last->at + last->bytes == at)
        last->bytes += bytes;
    else if (list->end < MAX_ERRANDS)
        list->items[list->end++] = (struct errand){at, bytes};
    else
        return;
    list->bytes += bytes;
}

/* Some rows of some planes of a view that is `by_planes`. */
static inline void fetch_planes_later(errands *list, view whole, int64_t rows, span planes)
{
    for (int64_t plane = planes.first; plane < planes.end; plane++)
        fetch_later(list, vectors_at(whole, 0, plane), rows * LANES);
}

/* c = a b, or c += a b. */
typedef struct view_product {
    int64_t rows, columns, depth;
    view a, b, c;    /* a is `by_rows` or `by_planes`; b is read in whole vectors */
    bool transposes; /* a's transpose is meant; it must be `by_rows` */
    bool add;
    errands *errands; /* or NULL */
} view_product;

void multiply_views(const view_product *) PER_ISA(multiply_views);

/* These connect `count` vectors with one plane of the transpose of a matrix, which has `rows` rows
 * of `count` values. Lanes past its last row are zero. */
void plane_of_transpose(vector *to, const float *matrix, int64_t rows, int64_t count, int64_t plane)
    PER_ISA(plane_of_transpose);
void add_to_transpose(const vector *from, float *matrix, int64_t rows, int64_t count, int64_t plane)
    PER_ISA(add_to_transpose);

/* Copies or adds `count` vectors to the first `lanes` columns of a view. */
void scatter_plane(view to, int64_t lanes, const vector *from, int64_t count, bool add)
    PER_ISA(scatter_plane);

/* Hands out a kernel's room piece by piece. With no memory, it only measures. */
typedef struct carver {
    char *memory;
    size_t used;
} carver;

static inline void *carve(carver *from, int64_t count, size_t size)
{
    void *piece = (void *)((uintptr_t)from->memory + from->used);

    from->used += (size_t)round_up(count * (int64_t)size, CACHE_LINE * sizeof(float));
    return piece;
}

#define CARVE(from, pointer, count) ((pointer) = carve(from, count, sizeof *(pointer)))

#endif
