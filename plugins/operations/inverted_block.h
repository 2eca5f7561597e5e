/* The block of a MobileNet or an EfficientNet, up to its last batch norm:
 *
 *   wide = norm1(expand(x))     a 1x1 convolution; without `expands`, wide is x
 *   a    = norm2(filter(wide))  a depthwise convolution
 *   gate = excite(squeeze(mean of a over each image)), each with its function; without `gates`, 1
 *   y    = project(a * gate)    a 1x1 convolution
 *
 * The tensors inside it are several times as large as x and y, and so as one operation it need
 * send few of them to memory. */
#ifndef RUNNER_OPERATIONS_INVERTED_BLOCK_H
#define RUNNER_OPERATIONS_INVERTED_BLOCK_H

#include "batch_norm.h"
#include "conv.h"

/* The parts give their sizes, settings and parameters; their inputs and outputs are not used. The
 * norms end with their activations, and have no residual, pooling, splits or other ranks. Only
 * `squeeze` and `excite` have a bias, and only `filter` has groups. */
typedef struct rn_inverted_block {
    bool expands, gates;
    bool backward_follows;
    rn_conv expand, filter, squeeze, excite, project;
    rn_batch_norm norm1, norm2;
    int32_t squeeze_function, gate_function;
    rn_in x;
    rn_out y;
    void *saved;
    rn_in dy;
    rn_out dx;
    bool add_to_dx;
    void *scratch;
} rn_inverted_block;

static inline rn_extent rn_block_input(const rn_inverted_block *op)
{
    return op->expands ? op->expand.in : op->filter.in;
}

extern const rn_operation rn_inverted_block_operation;

#endif
