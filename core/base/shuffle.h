#ifndef RUNNER_SHUFFLE_H
#define RUNNER_SHUFFLE_H

#include <runner/random.h>

/* Entry `position` of the shuffle of 0..count-1 that `key` names. It needs no table, so any rank
 * can start anywhere in an epoch: a Feistel network permutes the next power of four, and is
 * applied again until the result is in range. */
static inline int64_t shuffled(rn_random key, int64_t position, int64_t count)
{
    enum { ROUNDS = 8 };
    uint64_t value = (uint64_t)position;
    int half = 2;

    while (count > INT64_C(1) << (2 * half))
        half++;
    const uint64_t mask = (UINT64_C(1) << half) - 1;

    do {
        for (uint64_t round = 0; round < ROUNDS; round++) {
            const uint64_t left = value >> half, right = value & mask;
            const uint64_t noise = rn_scramble(key.position + right * ROUNDS + round);

            value = right << half | ((left + noise) & mask);
        }
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}

#endif
