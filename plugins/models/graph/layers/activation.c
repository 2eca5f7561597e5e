#include "plugins/operations/activation.h"
#include "layers.h"

#include <math.h>

static void describe(const node *node, const pass *pass, void *op)
{
    (void)pass;
    *(rn_activation *)op =
        (rn_activation){.count = rn_volume(node->shape.extent), .function = activation_of(node)};
}

/* ReLU keeps its output and the others their input, so only they gain by running again. */
static bool is_cheap(const node *node)
{
    return activation_of(node) != RN_RELU;
}

static rn_status normal_below(translator *onnx, onnx_value *x)
{
    TRY(apply_with_number(onnx, x, "Div", M_SQRT2));
    TRY(APPLY(onnx, x, "Erf"));
    TRY(apply_with_number(onnx, x, "Add", 1));
    return apply_with_number(onnx, x, "Mul", 0.5);
}

/* GELU, SiLU and hard swish are each x times a gate. */
static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const int32_t function = activation_of(node);
    const char *input = x->name;

    if (function == RN_RELU || function == RN_TANH)
        return APPLY(onnx, x, function == RN_RELU ? "Relu" : "Tanh");
    if (function == RN_GELU)
        TRY(normal_below(onnx, x));
    else if (function == RN_SILU || function == RN_SIGMOID)
        TRY(APPLY(onnx, x, "Sigmoid"));
    else
        TRY(APPLY(onnx, x, "HardSigmoid", .attributes = {{"alpha", .real = 1.0 / 6}}));
    return function == RN_SIGMOID || function == RN_HARD_SIGMOID
               ? RN_OK
               : APPLY(onnx, x, "Mul", .inputs[1] = input);
}

#define ACTIVATION(name, function, its_summary) \
    LAYER_TYPE(name, .summary = (its_summary), .activation = (function), \
               .operation = &rn_activation_operation, .describe = describe, .is_cheap = is_cheap, \
               .to_onnx = to_onnx)

ACTIVATION(relu, RN_RELU, "max(x, 0).");
ACTIVATION(gelu, RN_GELU, "x times the chance that a standard normal value is below x.");
ACTIVATION(silu, RN_SILU, "x times sigmoid(x).");
ACTIVATION(hardswish, RN_HARD_SWISH, "x times hardsigmoid(x).");
ACTIVATION(hardsigmoid, RN_HARD_SIGMOID, "x / 6 + 1 / 2, held between 0 and 1.");
ACTIVATION(sigmoid, RN_SIGMOID, "1 / (1 + exp(-x)).");
ACTIVATION(tanh, RN_TANH, "The hyperbolic tangent.");
