/* Random numbers that are a function of what they are for.
 *
 * A stream is named by the run's seed, a purpose and two numbers, such as an epoch and a sample.
 * Opening the same name gives the same draws, so nothing needs saving for a resume. A hook's name
 * is a good purpose, since no other has it. Link with -lm. */
#ifndef RUNNER_RANDOM_H
#define RUNNER_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct rn_random {
    uint64_t position;
} rn_random;

/* SplitMix64's output for the state `x`. */
static inline uint64_t rn_scramble(uint64_t x)
{
    x += 0x9e3779b97f4a7c15u;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9u;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebu;
    return x ^ (x >> 31);
}

static inline rn_random rn_random_for(int64_t seed, const char *purpose, int64_t a, int64_t b)
{
    rn_random stream = {rn_scramble((uint64_t)seed)};

    for (; *purpose; purpose++)
        stream.position = rn_scramble(stream.position ^ (unsigned char)*purpose);
    stream.position = rn_scramble(rn_scramble(stream.position ^ (uint64_t)a) ^ (uint64_t)b);
    return stream;
}

static inline uint64_t rn_random_bits(rn_random *stream)
{
    return rn_scramble(stream->position++);
}

/* In [low, high). */
static inline double rn_uniform(rn_random *stream, double low, double high)
{
    return low + (high - low) * ((double)(rn_random_bits(stream) >> 11) / 9007199254740992.0);
}

/* In [0, count), for a count of 1 or more. */
static inline int64_t rn_below(rn_random *stream, int64_t count)
{
    return (int64_t)(rn_random_bits(stream) % (uint64_t)count);
}

/* Mean 0, variance 1. */
static inline double rn_normal(rn_random *stream)
{
    const double radius = sqrt(-2 * log(1 - rn_uniform(stream, 0, 1)));

    return radius * cos(rn_uniform(stream, 0, 6.283185307179586));
}

/* Entry `position` of the shuffle of 0..count-1 that `key` names. It needs no table, so any rank
 * can start anywhere in an epoch: a Feistel network permutes the next power of four, and is
 * applied again until the result is in range. `position` must be below `count`. */
static inline int64_t rn_shuffled(rn_random key, int64_t position, int64_t count)
{
    const uint64_t rounds = 8;
    uint64_t value = (uint64_t)position;
    int half = 2;

    while (count > INT64_C(1) << (2 * half))
        half++;
    const uint64_t mask = (UINT64_C(1) << half) - 1;

    do {
        for (uint64_t round = 0; round < rounds; round++) {
            const uint64_t left = value >> half, right = value & mask;
            const uint64_t noise = rn_scramble(key.position + right * rounds + round);

            value = right << half | ((left + noise) & mask);
        }
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}

#endif
