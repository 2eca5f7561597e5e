/* Turns `count` matrices of rows x columns into columns x rows. */
#ifndef RUNNER_OPERATIONS_TRANSPOSE_H
#define RUNNER_OPERATIONS_TRANSPOSE_H

#include "operation.h"

typedef struct rn_transpose {
    int64_t count, rows, columns;
    rn_in x;
    rn_out y;
    rn_in dy;
    rn_out dx;
} rn_transpose;

extern const rn_operation rn_transpose_operation;

#endif
