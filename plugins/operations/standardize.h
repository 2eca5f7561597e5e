/* y = (x - mean[c]) / std[c] over outer x channels x inner bytes. */
#ifndef RUNNER_OPERATIONS_STANDARDIZE_H
#define RUNNER_OPERATIONS_STANDARDIZE_H

#include "operation.h"

typedef struct rn_standardize {
    int64_t outer, channels, inner;
    const uint8_t *bytes;
    const float *mean, *std;
    rn_out y;
} rn_standardize;

extern const rn_operation rn_standardize_operation;

#endif
