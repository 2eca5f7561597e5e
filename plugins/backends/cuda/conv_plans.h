/* cuDNN's plans for the three passes of a convolution. */
#ifndef CUDA_CONV_PLANS_H
#define CUDA_CONV_PLANS_H

#include "plans.h"

/* A pass is named by its result: it writes that operand, or its gradient, from the other two. */
typedef enum operand { X, W, Y, OPERANDS } operand;

static inline rn_extent extent_of(const rn_conv *op, operand which)
{
    const int64_t *kernel = op->window.kernel;
    const rn_extent filters = {op->out.c, kernel[0], kernel[1], kernel[2], op->in.c / op->groups};

    return which == X ? op->in : which == Y ? op->out : filters;
}

/* NULL after a failure. All three operands have one type. */
plan *conv_plan(gpu *, const rn_conv *, operand result, bool narrow);

#endif
