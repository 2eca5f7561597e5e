/* Each row is standardized by its own mean and variance, then scaled and shifted by channel. */
#ifndef RUNNER_OPERATIONS_LAYER_NORM_H
#define RUNNER_OPERATIONS_LAYER_NORM_H

#include "operation.h"

typedef struct rn_layer_norm {
    int64_t rows, channels;
    float eps;
    rn_in x;
    const float *weight, *bias;
    rn_out y;
    void *saved;
    rn_in dy;
    rn_out dx;
    float *dweight, *dbias;
    bool add_to_dx;
    void *scratch;
} rn_layer_norm;

extern const rn_operation rn_layer_norm_operation;

#endif
