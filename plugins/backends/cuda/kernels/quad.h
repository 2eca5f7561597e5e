/* Up to four neighbouring elements, moved by one access where their count and address allow. */
#ifndef CUDA_KERNELS_QUAD_H
#define CUDA_KERNELS_QUAD_H

#include "../kernels.h"

#include <math.h>
#include <string.h>

#define EACH(k) for (int k = 0; k < QUAD; k++)

/* Defines the type `name`, load_NAME and store_NAME. Elements past `count` load as zeros. */
#define DEFINE_QUAD(name, element) \
    typedef struct __attribute__((aligned(QUAD * sizeof(element)), may_alias)) name { \
        element at[QUAD]; \
    } name; \
\
    static inline name load_##name(const element *from, int count) \
    { \
        name values; \
\
        if (count == QUAD && (uintptr_t)from % sizeof values == 0) \
            return *(const name *)from; \
        EACH(k) \
            values.at[k] = k < count ? from[k] : 0; \
        return values; \
    } \
\
    static inline void store_##name(element *to, int count, name values) \
    { \
        if (count == QUAD && (uintptr_t)to % sizeof values == 0) \
            *(name *)to = values; \
        else \
            EACH(k) \
                if (k < count) \
                    to[k] = values.at[k]; \
    }

DEFINE_QUAD(floats, float)
DEFINE_QUAD(shorts, uint16_t)
DEFINE_QUAD(bytes, uint8_t)

static inline floats all_of(float value)
{
    const floats values = {{value, value, value, value}};

    return values;
}

static inline pair pair_of(double first, double second)
{
    const pair both = {first, second};

    return both;
}

/* A lane's part of the sum of a vector. */
static inline pair lane_sum(const double *values, int64_t count, int lane)
{
    double sum = 0;

    for (int64_t i = lane; i < count; i += LANES)
        sum += values[i];
    return pair_of(sum, 0);
}

/* Where a quad lies in a matrix whose rows each begin with a new one. */
typedef struct cell {
    int64_t row, column, offset;
    int count;
} cell;

static inline cell cell_at(int64_t row, int64_t column, int64_t columns)
{
    const cell place = {row, column, row * columns + column,
                        columns - column < QUAD ? (int)(columns - column) : (int)QUAD};

    return place;
}

static inline cell in_vector(int64_t quad, int64_t length)
{
    return cell_at(0, quad * QUAD, length);
}

static inline cell in_matrix(int64_t quad, int64_t columns)
{
    const int64_t row = quad / quads_in(columns);

    return cell_at(row, (quad - row * quads_in(columns)) * QUAD, columns);
}

static inline floats load(const float *array, cell place)
{
    return load_floats(array + place.offset, place.count);
}

static inline void store(float *array, cell place, floats values)
{
    store_floats(array + place.offset, place.count, values);
}

static inline floats plus(floats a, floats b)
{
    EACH(k)
        a.at[k] += b.at[k];
    return a;
}

static inline void deliver(float *array, cell place, floats values, bool add)
{
    store(array, place, add ? plus(load(array, place), values) : values);
}

/* A NaN leaves the gate open, so that it reaches the loss. */
static inline floats gated(floats values, floats gate)
{
    EACH(k)
        values.at[k] = gate.at[k] <= 0 ? 0 : values.at[k];
    return values;
}

#endif
