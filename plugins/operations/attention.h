/* Multi-head self-attention: for each head, y = softmax(q k' / sqrt(width)) v. */
#ifndef RUNNER_OPERATIONS_ATTENTION_H
#define RUNNER_OPERATIONS_ATTENTION_H

#include "operation.h"

typedef struct rn_attention {
    int64_t sequences, tokens, heads, width; /* the width of one head */
    rn_in x;                                 /* sequences x tokens x (q, k, v) x heads x width */
    rn_out y;                                /* sequences x tokens x heads x width */
    void *saved;
    rn_in dy;
    rn_out dx;
    void *scratch;
} rn_attention;

extern const rn_operation rn_attention_operation;

#endif
