/* Up to eight neighbouring values, moved by wide accesses where their count and address allow.
 * Whatever their type in memory, they are worked on as floats. */
#ifndef CUDA_KERNELS_OCTET_H
#define CUDA_KERNELS_OCTET_H

#include "../kernels.h"

#include <math.h>
#include <string.h>

#ifdef __CUDACC__
#define UNROLLED _Pragma("unroll")
#define QUICK_QUOTIENT __fdividef
#else
#define UNROLLED
#define QUICK_QUOTIENT(a, b) ((a) / (b))
#endif

/* Accesses to arrays that are too large for a cache go through these, so that tests can count. */
#ifndef READ_FROM
#define READ_FROM(address, bytes, is_whole) (address)
#define WRITE_TO(address, bytes, is_whole) (address)
#endif

/* Unrolled, an octet stays in registers. */
#define EACH(k) UNROLLED for (int k = 0; k < OCTET; k++)

typedef struct floats {
    float at[OCTET];
} floats;

typedef struct integers {
    int at[OCTET];
} integers;

typedef struct __attribute__((aligned(ACCESS), may_alias)) four_words {
    uint32_t at[4];
} four_words;

typedef struct __attribute__((aligned(OCTET), may_alias)) two_words {
    uint32_t at[2];
} two_words;

static inline floats all_of(float value)
{
    floats values;

    EACH(k)
        values.at[k] = value;
    return values;
}

static inline pair pair_of(double first, double second)
{
    const pair both = {first, second};

    return both;
}

static inline duo duo_of(float first, float second)
{
    const duo both = {first, second};

    return both;
}

static inline float float_of(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The upper half is the nearest bfloat16, or the even one of two. */
static inline uint32_t rounded(float value)
{
    return isnan(value) ? 0x7fc00000 : bits_of(value) + 0x7fff + (bits_of(value) >> 16 & 1);
}

static inline float value_at(const void *array, int64_t i, bool narrow)
{
    return narrow ? float_of((uint32_t)((const uint16_t *)array)[i] << 16)
                  : ((const float *)array)[i];
}

static inline void set_value(void *array, int64_t i, bool narrow, float value)
{
    if (narrow)
        ((uint16_t *)array)[i] = (uint16_t)(rounded(value) >> 16);
    else
        ((float *)array)[i] = value;
}

/* Where an octet lies in a matrix whose rows each begin with a new one. */
typedef struct cell {
    int64_t row, column, offset;
    int count;
} cell;

static inline cell cell_at(int64_t row, int64_t column, int64_t columns)
{
    const cell place = {row, column, row * columns + column,
                        columns - column < OCTET ? (int)(columns - column) : (int)OCTET};

    return place;
}

static inline cell in_vector(int64_t octet, int64_t length)
{
    return cell_at(0, octet * OCTET, length);
}

/* A GPU has no divider, and its routine for 64 bits is several times as long as that for 32. */
static inline int64_t quotient(int64_t count, int64_t size)
{
    return (count | size) >> 32 ? count / size : (uint32_t)count / (uint32_t)size;
}

static inline cell in_matrix(int64_t octet, int64_t columns)
{
    const int64_t row = quotient(octet, octets_in(columns));

    return cell_at(row, (octet - row * octets_in(columns)) * OCTET, columns);
}

static inline form with_type(form shape, bool narrow)
{
    shape.narrow = narrow;
    return shape;
}

static inline bool is_one_piece(const void *address, int count, size_t alignment, form shape)
{
    return shape.whole || (count == OCTET && (uintptr_t)address % alignment == 0);
}

/* An octet as it came from memory. A thread waits for a load only when it first uses the result, so
 * it can ask for several of these before it opens any. */
typedef struct parcel {
    four_words low, high;
} parcel;

static inline parcel fetched(const void *from, form shape)
{
    parcel words = {*(const four_words *)from, {{0}}};

    if (!shape.narrow)
        words.high = ((const four_words *)from)[1];
    return words;
}

static inline floats widened(parcel words, bool narrow)
{
    floats values;

    EACH(k) {
        const uint32_t two = words.low.at[k / 2];

        values.at[k] = float_of(narrow  ? (k % 2 ? two & 0xffff0000 : two << 16)
                                : k < 4 ? words.low.at[k % 4]
                                        : words.high.at[k % 4]);
    }
    return values;
}

/* Values past `count` are zeros. */
static inline floats unpacked(const void *from, int count, form shape)
{
    floats values;

    if (is_one_piece(from, count, ACCESS, shape))
        return widened(fetched(from, shape), shape.narrow);
    EACH(k)
        values.at[k] = k < count ? value_at(from, k, shape.narrow) : 0;
    return values;
}

static inline void pack(void *to, int count, form shape, floats values)
{
    four_words low, high;

    if (!is_one_piece(to, count, ACCESS, shape)) {
        EACH(k)
            if (k < count)
                set_value(to, k, shape.narrow, values.at[k]);
    } else if (shape.narrow) {
        UNROLLED for (int k = 0; k < 4; k++) low.at[k] =
            rounded(values.at[2 * k]) >> 16 | (rounded(values.at[2 * k + 1]) & 0xffff0000);
        *(four_words *)to = low;
    } else {
        UNROLLED for (int k = 0; k < 4; k++)
        {
            low.at[k] = bits_of(values.at[k]);
            high.at[k] = bits_of(values.at[4 + k]);
        }
        ((four_words *)to)[0] = low;
        ((four_words *)to)[1] = high;
    }
}

static inline floats load(const void *array, cell at, form shape)
{
    const int64_t size = value_size(shape.narrow);

    return unpacked(READ_FROM((const char *)array + at.offset * size, at.count * size, shape.whole),
                    at.count, shape);
}

/* A load in two steps. In a form that is not whole, the parcel holds floats. */
static inline parcel ask_for(const void *array, cell at, form shape)
{
    const int64_t size = value_size(shape.narrow);
    parcel words;

    if (shape.whole)
        return fetched(READ_FROM((const char *)array + at.offset * size, OCTET * size, true),
                       shape);
    const floats values = load(array, at, shape);

    UNROLLED for (int k = 0; k < 4; k++)
    {
        words.low.at[k] = bits_of(values.at[k]);
        words.high.at[k] = bits_of(values.at[4 + k]);
    }
    return words;
}

static inline floats opened(parcel words, form shape)
{
    return widened(words, shape.whole && shape.narrow);
}

static inline void store(void *array, cell at, form shape, floats values)
{
    const int64_t size = value_size(shape.narrow);

    pack(WRITE_TO((char *)array + at.offset * size, at.count * size, shape.whole), at.count, shape,
         values);
}

/* From a short float32 array that many threads read, such as a bias. */
static inline floats load_vector(const float *vector, int64_t first, int count, form shape)
{
    return unpacked(vector + first, count, with_type(shape, false));
}

static inline integers load_bytes(const uint8_t *array, cell at, form shape)
{
    const uint8_t *from = (const uint8_t *)READ_FROM(array + at.offset, at.count, false);
    integers values;

    if (is_one_piece(from, at.count, OCTET, shape)) {
        const two_words words = *(const two_words *)from;

        EACH(k)
            values.at[k] = (int)(words.at[k / 4] >> k % 4 * 8 & 0xff);
    } else
        EACH(k)
            values.at[k] = k < at.count ? from[k] : 0;
    return values;
}

static inline void store_bytes(uint8_t *array, cell at, form shape, integers values)
{
    uint8_t *to = (uint8_t *)WRITE_TO(array + at.offset, at.count, false);
    two_words words = {{0, 0}};

    if (is_one_piece(to, at.count, OCTET, shape)) {
        EACH(k)
            words.at[k / 4] |= (uint32_t)values.at[k] << k % 4 * 8;
        *(two_words *)to = words;
    } else
        EACH(k)
            if (k < at.count)
                to[k] = (uint8_t)values.at[k];
}

static inline floats plus(floats a, floats b)
{
    EACH(k)
        a.at[k] += b.at[k];
    return a;
}

static inline floats minus(floats a, floats b)
{
    EACH(k)
        a.at[k] -= b.at[k];
    return a;
}

static inline floats times(floats a, floats b)
{
    EACH(k)
        a.at[k] *= b.at[k];
    return a;
}

static inline floats scaled(floats a, float factor)
{
    return times(a, all_of(factor));
}

static inline void deliver(void *array, cell at, form shape, floats values, bool add)
{
    store(array, at, shape, add ? plus(load(array, at, shape), values) : values);
}

/* A lane's part of the sum of a vector. */
static inline pair lane_sum(const double *values, int64_t count, int lane)
{
    double sum = 0;

    for (int64_t i = lane; i < count; i += LANES)
        sum += values[i];
    return pair_of(sum, 0);
}

/* The columns that one lane of a sweep takes in its row. */
#define EACH_COLUMN(column, lane, team, columns) \
    for (int64_t column = (lane)*OCTET; column < (columns); column += (team)*OCTET)

#endif
