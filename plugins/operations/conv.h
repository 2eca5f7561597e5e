/* Convolution, over time too if the window spans it. */
#ifndef RUNNER_OPERATIONS_CONV_H
#define RUNNER_OPERATIONS_CONV_H

#include "operation.h"
#include "window.h"

typedef struct rn_conv {
    rn_extent in, out;
    rn_window window;
    int64_t groups;
    rn_in x;
    rn_in weight;      /* out.c x taps x (in.c / groups) */
    const float *bias; /* or NULL */
    rn_out y;
    rn_in dy;
    rn_out dx;
    float *dweight, *dbias;
    bool add_to_dx;
    void *scratch;
} rn_conv;

extern const rn_operation rn_conv_operation;

#endif
