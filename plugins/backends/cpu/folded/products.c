/* The innermost loops: one function for each arithmetic and size of tile, so that its sums are
 * registers. No product of bytes is ever held in 16 bits, so none saturates. */
#include "folded.h"

#include <string.h>

typedef int16_t shorts __attribute__((vector_size(sizeof(vector))));
typedef uint16_t unsigned_shorts __attribute__((vector_size(sizeof(vector))));
typedef uint32_t words __attribute__((vector_size(sizeof(vector))));

/* In each lane, the sum of the products of two pairs of 16-bit numbers. */
INLINE integers multiply_pairs(shorts a, shorts b)
{
#if LANES == 16
    return (integers)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif LANES == 8
    return (integers)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined __SSE2__
    return __builtin_ia32_pmaddwd128(a, b);
#else
    return ((integers)((words)a << 16) >> 16) * ((integers)((words)b << 16) >> 16) +
           ((integers)a >> 16) * ((integers)b >> 16);
#endif
}

/* These two add, in each lane, the products of four unsigned bytes with four signed ones. */
INLINE integers add_by_pairs(integers sum, integers x, integers weights)
{
    const unsigned_shorts both = (unsigned_shorts)x;

    return sum +
           multiply_pairs((shorts)(both & 0xff), (shorts)((unsigned_shorts)weights << 8) >> 8) +
           multiply_pairs((shorts)(both >> 8), (shorts)weights >> 8);
}

/* In assembly, as the rest of the file must run on processors that lack the instruction. */
INLINE integers add_by_dots(integers sum, integers x, integers weights)
{
#if LANES == 16
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(weights));
#elif LANES == 8
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(x), "x"(weights));
#elif defined __aarch64__
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
            : "+w"(sum)
            : "w"((words)x ^ 0x80808080u), "w"(weights));
#else
    sum = add_by_pairs(sum, x, weights);
#endif
    return sum;
}

/* A kernel uses one of the two. With casts between them, GCC would keep each sum twice. */
typedef struct accumulators {
    vector floats[MOST_TILE_ROWS][TILE_VECTORS];
    integers wholes[MOST_TILE_ROWS][TILE_VECTORS];
} accumulators;

INLINE void take_step(arithmetic how, accumulators *sums, const char *const *x, int64_t at,
                      const vector *weights, int rows, int vectors)
{
    vector w[TILE_VECTORS];

    UNROLLED
    for (int j = 0; j < vectors; j++)
        w[j] = in_register(weights[j]);
    UNROLLED
    for (int i = 0; i < rows; i++) {
        float value;
        int32_t bytes;

        memcpy(&value, x[i] + at, STEP);
        memcpy(&bytes, x[i] + at, STEP);
        UNROLLED
        for (int j = 0; j < vectors; j++)
            if (how == FLOATS)
                sums->floats[i][j] += value * w[j];
            else if (how == BYTE_DOTS)
                sums->wholes[i][j] =
                    add_by_dots(sums->wholes[i][j], bytes + (integers){0}, (integers)w[j]);
            else
                sums->wholes[i][j] =
                    add_by_pairs(sums->wholes[i][j], bytes + (integers){0}, (integers)w[j]);
    }
}

INLINE void sum_tile(const sums_job *job, arithmetic how, int rows, int vectors)
{
    const bool continues = how == FLOATS && job->continues;
    const vector *weights = job->weights, *start = continues ? job->sums[0] : job->start;
    const int64_t start_stride = continues ? TILE_VECTORS : 0, pace = job->pace;
    const char *x[MOST_TILE_ROWS], *ahead = job->ahead;
    accumulators sums;
    int64_t run = 0;

    UNROLLED
    for (int i = 0; i < rows; i++) {
        x[i] = job->x + job->rows[i];
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            sums.floats[i][j] = start[i * start_stride + j];
            sums.wholes[i][j] = (integers)start[j];
        }
    }
    do {
        int64_t at = job->runs[run];
        const int64_t end = at + job->run_steps * STEP;

        do {
            __builtin_prefetch(ahead, 0, 2);
            if (vectors * LANES > CACHE_LINE)
                __builtin_prefetch(ahead + LINE_BYTES, 0, 2);
            take_step(how, &sums, x, at, weights, rows, vectors);
            ahead += pace;
            weights += vectors;
        } while ((at += STEP) < end);
    } while (++run < job->run_count);
    sums_row *result = job->sums;

    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < vectors; j++)
            result[i][j] = how == FLOATS ? sums.floats[i][j]
                                         : __builtin_convertvector(sums.wholes[i][j], vector);
    }
}

#define DEFINE(how, rows, vectors) \
    static void sum_##how##_##rows##_##vectors(const sums_job *job) \
    { \
        sum_tile(job, how, rows, vectors); \
    }
#define LIST(how, rows, vectors) [how][(rows)-1][(vectors)-1] = sum_##how##_##rows##_##vectors,
#define UP_TO_4(X, how, v) X(how, 1, v) X(how, 2, v) X(how, 3, v) X(how, 4, v)
#define UP_TO_6(X, how, v) UP_TO_4(X, how, v) X(how, 5, v) X(how, 6, v)
#define UP_TO_8(X, how, v) UP_TO_6(X, how, v) X(how, 7, v) X(how, 8, v)
#define WIDEST(X, v) UP_TO_6(X, FLOATS, v) UP_TO_4(X, BYTE_PAIRS, v) UP_TO_6(X, BYTE_DOTS, v)
#define NARROWER(X, v) UP_TO_8(X, FLOATS, v) UP_TO_4(X, BYTE_PAIRS, v) UP_TO_8(X, BYTE_DOTS, v)
#if TILE_VECTORS == 4
#define SIZES(X) NARROWER(X, 1) NARROWER(X, 2) NARROWER(X, 3) WIDEST(X, 4)
#else
#define SIZES(X) NARROWER(X, 1) WIDEST(X, 2)
#endif

SIZES(DEFINE)

sums_kernel *const sums_kernels[3][MOST_TILE_ROWS][TILE_VECTORS] = {SIZES(LIST)};
