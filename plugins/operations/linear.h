/* y = x weight' + bias. */
#ifndef RUNNER_OPERATIONS_LINEAR_H
#define RUNNER_OPERATIONS_LINEAR_H

#include "operation.h"

typedef struct rn_linear {
    int64_t rows, inputs, outputs;
    rn_in x;
    rn_in weight;      /* outputs x inputs */
    const float *bias; /* or NULL */
    rn_out y;
    rn_in dy;
    rn_out dx;
    float *dweight, *dbias;
    bool add_to_y;
} rn_linear;

extern const rn_operation rn_linear_operation;

#endif
