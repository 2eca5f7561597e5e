/* Zeroes runs of values at random, and scales the others by 1 / (1 - rate). Run i is dropped if the
 * top 24 bits of rn_scramble(key + i), as a fraction, are under `rate`. */
#ifndef RUNNER_OPERATIONS_DROPOUT_H
#define RUNNER_OPERATIONS_DROPOUT_H

#include "operation.h"

#include <runner/random.h>

typedef struct rn_dropout {
    int64_t count;
    int64_t run; /* how many values in a row share a draw: 1, or a whole sample for drop path */
    float rate;
    uint64_t key;
    rn_in x;
    rn_out y;
    rn_in dy;
    rn_out dx;
} rn_dropout;

static inline bool rn_is_dropped(uint64_t key, int64_t run, float rate)
{
    return (float)(rn_scramble(key + (uint64_t)run) >> 40) * 0x1p-24f < rate;
}

extern const rn_operation rn_dropout_operation;

#endif
