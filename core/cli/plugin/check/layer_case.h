/* A layer with random inputs and weights, for one shape of input. */
#ifndef RUNNER_CLI_LAYER_CASE_H
#define RUNNER_CLI_LAYER_CASE_H

#include "core/cli/plugin/check/rig.h"

enum { CASE_SAMPLES = 3 };

/* An input or a weight. */
typedef struct operand {
    const char *name;
    rn_operand_data data;
    int64_t count;
    float *first_values; /* of a buffer, which each forward pass starts from; else NULL */
} operand;

/* It must not move. */
typedef struct layer_case {
    rig *rig;
    rn_layer_plan plan;
    rn_layer_call call;
    fences fences;
    operand operands[RN_MAX_INPUTS + RN_MAX_WEIGHTS];
    int64_t operand_count, output_count;
} layer_case;

/* RN_INVALID if the layer declines the shape. */
rn_status plan_layer(rig *, rn_shape input, rn_layer_plan *);
/* Cases that differ only in their seed have other values. */
rn_status open_case(layer_case *, rig *, const rn_layer_plan *, bool training, int seed);
/* `call` is the case's own, or one for a part of its samples. */
rn_status run_forward(layer_case *, const rn_layer_call *);
rn_status run_backward(layer_case *, const rn_layer_call *);
void fill_gradients(layer_case *, float value);

#endif
