/* The widest vector of the instruction set that this file is being compiled for. */
#ifndef CPU_VECTOR_H
#define CPU_VECTOR_H

#include <stdbool.h>
#include <stdint.h>

#if defined __AVX512F__
#define LANES 16
#define LOW_HALVES 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define HIGH_HALVES 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif defined __AVX2__
#define LANES 8
#define LOW_HALVES 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_HALVES 4, 12, 5, 13, 6, 14, 7, 15
#else
#define LANES 4
#define LOW_HALVES 0, 4, 1, 5
#define HIGH_HALVES 2, 6, 3, 7
#endif

#if LANES > 4
#include <immintrin.h>
#endif

/* For code whose loops must unroll so that its arrays become registers. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__ /* which takes GCC's limit for an order to unroll every loop that often */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 36")
#endif

typedef float vector __attribute__((vector_size(4 * LANES)));
typedef float unaligned __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t integers __attribute__((vector_size(4 * LANES)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (integers){__VA_ARGS__})
#endif

INLINE vector splat(float value)
{
    return value - (vector){0};
}

INLINE vector load(const float *from)
{
    return *(const unaligned *)from;
}

INLINE void store(float *to, vector value)
{
    *(unaligned *)to = value;
}

/* The functions that take `left`, the number of elements up to the end of a row, touch no more
 * than that many, and load zeros for the rest. */
#if LANES == 16
INLINE __mmask16 first_lanes(int64_t left)
{
    return left >= LANES ? 0xffff : (__mmask16)((1u << left) - 1);
}

INLINE vector load_some(const float *from, int64_t left)
{
    return _mm512_maskz_loadu_ps(first_lanes(left), from);
}

INLINE void store_some(float *to, vector value, int64_t left)
{
    _mm512_mask_storeu_ps(to, first_lanes(left), value);
}

INLINE vector load_bytes(const uint8_t *from, int64_t left)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(first_lanes(left), from)));
}

INLINE void store_bytes(uint8_t *to, vector value, int64_t left)
{
    _mm512_mask_cvtepi32_storeu_epi8(to, first_lanes(left), _mm512_cvttps_epi32(value));
}
#else
INLINE vector load_some(const float *from, int64_t left)
{
    if (__builtin_expect(left >= LANES, 1))
        return load(from);
    float lanes[LANES] = {0};

    for (int i = 0; i < LANES && i < left; i++)
        lanes[i] = from[i];
    return load(lanes);
}

INLINE void store_some(float *to, vector value, int64_t left)
{
    if (__builtin_expect(left >= LANES, 1))
        store(to, value);
    else
        for (int i = 0; i < left; i++)
            to[i] = value[i];
}

INLINE vector load_bytes(const uint8_t *from, int64_t left)
{
    vector value = {0};

#if LANES == 8
    if (left >= LANES)
        return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from)));
#endif
    for (int i = 0; i < LANES && i < left; i++)
        value[i] = from[i];
    return value;
}

INLINE void store_bytes(uint8_t *to, vector value, int64_t left)
{
    const integers whole = __builtin_convertvector(value, integers);

#if LANES == 8
    if (left >= LANES) {
        const __m128i shorts = _mm_packus_epi32(_mm256_castsi256_si128((__m256i)whole),
                                                _mm256_extracti128_si256((__m256i)whole, 1));

        _mm_storel_epi64((void *)to, _mm_packus_epi16(shorts, shorts));
        return;
    }
#endif
    for (int i = 0; i < LANES && i < left; i++)
        to[i] = (uint8_t)whole[i];
}
#endif

INLINE void add_some(float *to, vector value, int64_t left)
{
    store_some(to, load_some(to, left) + value, left);
}

/* For a pass through memory: the processor's own prefetching stops at the end of each page. */
INLINE void fetch_ahead(const float *at)
{
    __builtin_prefetch((const char *)at + 2048);
}

INLINE vector stream_some(const float *from, int64_t left)
{
    fetch_ahead(from);
    return load_some(from, left);
}

/* For a pass that does enough with each vector to hide the wait for the second-level cache. */
INLINE void fetch_far_ahead(const vector *at)
{
    __builtin_prefetch((const char *)at + 4096, 0, 2);
}

/* A result of more floats would leave the cache before it was read. */
enum { TOO_LARGE_TO_CACHE = 3 << 20 };

/* A store that `streams` goes past the cache, and so does not read the line that it replaces. The
 * thread must call finish_streaming before another may look. */
INLINE void store_for_later(vector *to, vector value, bool streams)
{
#if LANES == 16
    if (streams)
        _mm512_stream_ps((float *)to, value);
#elif LANES == 8
    if (streams)
        _mm256_stream_ps((float *)to, value);
#endif
    if (!streams || LANES == 4)
        *to = value;
}

INLINE void finish_streaming(void)
{
#if LANES > 4
    _mm_sfence();
#endif
}

/* Keeps the compiler from loading a value again for each instruction that uses it. */
INLINE vector in_register(vector value)
{
#if LANES > 4
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* `where` is the result of a comparison. */
INLINE vector choose(integers where, vector then, vector otherwise)
{
    return (vector)((where & (integers)then) | (~where & (integers)otherwise));
}

/* These two keep a NaN. */
INLINE vector at_most(vector value, float limit)
{
#if LANES == 16
    return _mm512_min_ps(splat(limit), value);
#elif LANES == 8
    return _mm256_min_ps(splat(limit), value);
#else
    return choose(value > limit, splat(limit), value);
#endif
}

INLINE vector at_least(vector value, float limit)
{
#if LANES == 16
    return _mm512_max_ps(splat(limit), value);
#elif LANES == 8
    return _mm256_max_ps(splat(limit), value);
#else
    return choose(value < limit, splat(limit), value);
#endif
}

INLINE vector magnitude(vector value)
{
    return (vector)((integers)value & INT32_MAX);
}

INLINE integers lane_numbers(void)
{
    integers numbers;

    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

/* The lanes up to the end of a row, and `filler` in the rest. */
INLINE vector first_of(vector value, int64_t left, float filler)
{
    return left >= LANES ? value : choose(lane_numbers() < (int32_t)left, value, splat(filler));
}

INLINE double sum_of_lanes(vector value)
{
    double sum = 0;

    for (int lane = 0; lane < LANES; lane++)
        sum += value[lane];
    return sum;
}

/* Zero where the gate is at most zero. A NaN leaves it open, so that it reaches the loss. */
INLINE vector gated(vector value, vector gate)
{
    return choose(gate <= 0, splat(0), value);
}

INLINE void transpose_square(vector rows[LANES])
{
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vector zipped[LANES];

        UNROLLED
        for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = SHUFFLE(rows[i], rows[i + LANES / 2], LOW_HALVES);
            zipped[2 * i + 1] = SHUFFLE(rows[i], rows[i + LANES / 2], HIGH_HALVES);
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            rows[i] = zipped[i];
    }
}

#endif
