/* cuDNN's fused attention, in bfloat16. */
#ifndef CUDA_ATTENTION_PLANS_H
#define CUDA_ATTENTION_PLANS_H

#include "plans.h"

/* The plans' operands. Those up to SCALE are the forward plan's. */
enum {
    QUERIES,
    KEYS,
    VALUES,
    OUTPUT,
    LOG_SUMS, /* float32, sequences x heads x tokens */
    SCALE,    /* a float on the host */
    DQUERIES,
    DKEYS,
    DVALUES,
    DOUTPUT,
    UNIT,          /* a float on the host, which is 1 */
    OUTPUT_DOTS,   /* scratch like LOG_SUMS */
    DQUERIES_SUMS, /* float32 scratch, with as many values as OUTPUT; not if deterministic */
    ATTENTION_OPERANDS
};

/* NULL if cuDNN does not do this pass. */
plan *attention_plan(gpu *, const rn_attention *, bool backward);

#endif
