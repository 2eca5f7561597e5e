/* The mean of the tokens [first, first + count) of each sequence. */
#ifndef RUNNER_OPERATIONS_TOKEN_MEAN_H
#define RUNNER_OPERATIONS_TOKEN_MEAN_H

#include "operation.h"

typedef struct rn_token_mean {
    int64_t sequences, tokens, channels;
    int64_t first, count;
    rn_in x;  /* sequences x tokens x channels */
    rn_out y; /* sequences x channels */
    rn_in dy;
    rn_out dx;
} rn_token_mean;

extern const rn_operation rn_token_mean_operation;

#endif
