/* cuDNN's plans for a convolution, chosen once for each shape and kept. */
#ifndef CUDA_PLANS_H
#define CUDA_PLANS_H

#include "descriptors.h"

/* A pass is named by its result: it writes that operand, or its gradient, from the other two. */
typedef enum operand { X, W, Y, OPERANDS } operand;

enum { OPERAND_ALIGNMENT = 16 };

typedef struct plan {
    descriptor tensors[OPERANDS], window, operation, graph, heuristics, engine, execution;
    int64_t workspace_bytes;
} plan;

static inline rn_extent extent_of(const rn_conv *op, operand which)
{
    const int64_t *kernel = op->window.kernel;
    const rn_extent filters = {op->out.c, kernel[0], kernel[1], kernel[2], op->in.c / op->groups};

    return which == X ? op->in : which == Y ? op->out : filters;
}

/* NULL after a failure. Its operands are bfloat16 at that precision, and float32 otherwise. */
const plan *plan_for(gpu *, const rn_conv *, operand result);
void run_plan(gpu *, const plan *, void *const operands[OPERANDS], void *workspace);
void close_plans(gpu *);

/* engines.c: gives a plan that has a graph the first engine that suits the settings. */
bool choose_engine(gpu *, plan *, int64_t most_workspace);

#endif
