/* y = a + b or y = a * b, with broadcasting. */
#ifndef RUNNER_OPERATIONS_BINARY_H
#define RUNNER_OPERATIONS_BINARY_H

#include "operation.h"

/* Each axis of `of_a` and `of_b` is that of `out`, or 1 to repeat the values along it. */
typedef struct rn_binary {
    rn_extent of_a, of_b, out;
    bool multiplies;
    bool learns_b; /* b is a weight, and not a second input */
    rn_in a, b;    /* an `a` of no values counts as zero */
    rn_out y;
    rn_in dy;
    rn_out da, db;
    bool add_to_da, add_to_db; /* the second is always set if b is learnt */
    void *scratch;
} rn_binary;

extern const rn_operation rn_binary_operation;

#endif
