/* Multi-head self-attention: for each head, y = softmax(q k' / sqrt(width)) v. */
#ifndef RUNNER_OPERATIONS_ATTENTION_H
#define RUNNER_OPERATIONS_ATTENTION_H

#include "operation.h"

typedef struct rn_attention {
    int64_t sequences, tokens, heads, width; /* the width of one head */
    bool first_only; /* y has the first token alone, as when a class token is picked from it */
    rn_in x;         /* sequences x tokens x (q, k, v) x heads x width */
    rn_out y;        /* sequences x queries x heads x width */
    void *saved;
    rn_in dy;
    rn_out dx;
    void *scratch;
} rn_attention;

static inline int64_t rn_queries(const rn_attention *op)
{
    return op->first_only ? 1 : op->tokens;
}

extern const rn_operation rn_attention_operation;

#endif
