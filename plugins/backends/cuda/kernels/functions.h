/* The activation functions and their slopes. Comparisons are such that a NaN stays one. */
#ifndef CUDA_KERNELS_FUNCTIONS_H
#define CUDA_KERNELS_FUNCTIONS_H

#include "octet.h"

static inline float sigmoid(float x)
{
    return QUICK_QUOTIENT(1.0f, 1 + expf(-x));
}

static inline float hard_sigmoid(float x)
{
    return x <= -3 ? 0 : x >= 3 ? 1 : x * (1.0f / 6) + 0.5f;
}

static inline float normal_below(float x)
{
    return 0.5f + 0.5f * erff(x * 0.70710678f);
}

static inline float normal_density(float x)
{
    return 0.39894228f * expf(-0.5f * x * x);
}

/* The choice is made once for an octet. */
#define CASE(function, result) \
    case function: \
        EACH(k) { \
            const float x = values.at[k]; \
\
            values.at[k] = (result); \
        } \
        return values

static inline floats activated(int32_t function, floats values)
{
    switch (function) {
        CASE(RN_RELU, x <= 0 ? 0 : x);
        CASE(RN_GELU, x * normal_below(x));
        CASE(RN_SILU, x * sigmoid(x));
        CASE(RN_HARD_SWISH, x * hard_sigmoid(x));
        CASE(RN_HARD_SIGMOID, hard_sigmoid(x));
        CASE(RN_SIGMOID, sigmoid(x));
        CASE(RN_TANH, tanhf(x));
    default:
        return values;
    }
}

/* The gradient of the function's input `values`, given that of its output. */
static inline floats sloped(int32_t function, floats values, floats dy)
{
    switch (function) {
        CASE(RN_RELU, x <= 0 ? 0 : dy.at[k]);
        CASE(RN_GELU, dy.at[k] * (normal_below(x) + x * normal_density(x)));
        CASE(RN_SILU, dy.at[k] * sigmoid(x) * (1 + x * (1 - sigmoid(x))));
        CASE(RN_HARD_SWISH, dy.at[k] * (x <= -3 ? 0 : x >= 3 ? 1 : x * (1.0f / 3) + 0.5f));
        CASE(RN_HARD_SIGMOID, x <= -3 || x >= 3 ? 0 : dy.at[k] * (1.0f / 6));
        CASE(RN_SIGMOID, dy.at[k] * sigmoid(x) * (1 - sigmoid(x)));
        CASE(RN_TANH, dy.at[k] * (1 - tanhf(x) * tanhf(x)));
    default:
        return dy;
    }
}

#undef CASE

#endif
