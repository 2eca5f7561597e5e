/* A function of each value by itself. Other operations can end with one too. */
#ifndef RUNNER_OPERATIONS_ACTIVATION_H
#define RUNNER_OPERATIONS_ACTIVATION_H

#include "operation.h"

enum {
    RN_IDENTITY,
    RN_RELU,
    RN_GELU,
    RN_SILU,
    RN_HARD_SWISH,
    RN_HARD_SIGMOID,
    RN_SIGMOID,
    RN_TANH,
    RN_FUNCTIONS
};

typedef struct rn_activation {
    int64_t count;
    int32_t function; /* never RN_IDENTITY */
    rn_in x;          /* the backward pass reads y for ReLU, and x for the others */
    rn_out y;
    rn_in dy;
    rn_out dx;
} rn_activation;

/* The functions as PyTorch defines them, and their derivatives. A NaN stays one, so that it reaches
 * the loss. */
double rn_activate(int32_t function, double x);
double rn_slope_of(int32_t function, double x);

extern const rn_operation rn_activation_operation;

#endif
