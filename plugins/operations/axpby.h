/* y = a * y + b * x. If a is 0, y is not read. */
#ifndef RUNNER_OPERATIONS_AXPBY_H
#define RUNNER_OPERATIONS_AXPBY_H

#include "operation.h"

typedef struct rn_axpby {
    int64_t count;
    float a, b;
    rn_in x;
    rn_out y;
} rn_axpby;

extern const rn_operation rn_axpby_operation;

#endif
