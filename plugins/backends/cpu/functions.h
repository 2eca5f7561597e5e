/* The activation functions and their slopes, on vectors. Each is within a few roundings of the
 * exact value, and a NaN stays one. */
#ifndef CPU_FUNCTIONS_H
#define CPU_FUNCTIONS_H

#include "gelu.h"
#include "kernels.h"
#include "plugins/operations/activation.h"

#define LOG2_OF_E 1.44269504f

/* 2 to the power of r, for r in [0, 1]. The coefficients minimise the largest relative error. */
INLINE vector power_of_fraction(vector r)
{
    const vector high = 0.0557999374f + r * (0.00901699644f + r * 0.00186714605f);

    return 1 + r * (0.693151312f + r * (0.240164443f + r * high));
}

/* 2 to the power of t, which must not exceed 127. Results too small to be normal numbers, on which
 * processors are slow, are zero. */
INLINE vector power_of_two(vector t)
{
#if LANES == 16
    const vector fraction = _mm512_reduce_ps(t, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);

    return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(t, splat(-125), _CMP_NLT_UQ),
                                  power_of_fraction(fraction), t);
#else
    /* Adding this rounds to a whole number, and leaves its biased exponent in the lowest bits. */
    const float shifter = 0x1.8p23f + 127;
    const vector shifted = (t - 0.5f) + shifter;
    typedef uint32_t bits __attribute__((vector_size(sizeof(vector))));
    const vector whole_power = (vector)((bits)shifted << 23);

    return choose(t < -125, splat(0), whole_power * power_of_fraction(t - (shifted - shifter)));
#endif
}

/* It stops growing at x = 87. */
INLINE vector exponential(vector x)
{
    return power_of_two(at_most(x * LOG2_OF_E, 125));
}

/* Of a finite number other than zero. */
INLINE vector reciprocal(vector x)
{
#if LANES == 16
    const vector guess = _mm512_rcp14_ps(x);

    return guess + guess * (1 - x * guess);
#else
    return 1 / x;
#endif
}

INLINE vector sigmoid(vector x)
{
    return reciprocal(1 + power_of_two(at_most(x * -LOG2_OF_E, 125)));
}

/* The same with fewer instructions, for a caller that multiplies by x, since it loses a NaN. */
INLINE vector sigmoid_of_number(vector x)
{
#if LANES == 16
    enum { SMALLER_MAGNITUDE = 2 };
    const vector t = _mm512_range_ps(x * -LOG2_OF_E, splat(125), SMALLER_MAGNITUDE);
    const vector fraction = _mm512_reduce_ps(t, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);

    return reciprocal(1 + _mm512_scalef_ps(power_of_fraction(fraction), t));
#else
    return sigmoid(x);
#endif
}

INLINE vector slope_of_silu(vector x)
{
    const vector open = sigmoid_of_number(x);

    return open + x * open * (1 - open);
}

INLINE vector hard_sigmoid(vector x)
{
    return at_least(at_most(x * (1.0f / 6) + 0.5f, 1), 0);
}

/* Near zero the sigmoid would cancel, so the series takes over. */
INLINE vector hyperbolic_tangent(vector x)
{
    const vector s = x * x;
    const vector series = -1.0f / 3 + s * (2.0f / 15 + s * (-17.0f / 315 + s * (62.0f / 2835)));

    return choose(s < 0.09f, x + x * s * series, 2 * sigmoid(2 * x) - 1);
}

#if LANES < 16
/* exp(-x^2 / 2) */
INLINE vector bell(vector x)
{
    return power_of_two(x * x * (-LOG2_OF_E / 2));
}

/* The normal distribution function. Its tail is the bell times a polynomial in 1 / (1 + p|x|). */
INLINE vector normal_below(vector x)
{
    const vector u = reciprocal(1 + 0.275f * at_most(magnitude(x), 16));
    const vector high = -0.306517969f + u * (0.436748552f + u * -0.111087763f);
    const vector tail =
        bell(x) * u * (0.116608507f + u * (0.049792972f + u * (0.314455753f + u * high)));

    return choose(x > 0, 1 - tail, tail);
}

INLINE vector gelu(vector x)
{
    return x * normal_below(x);
}

INLINE vector slope_of_gelu(vector x)
{
    return normal_below(x) + x * 0.39894228f * bell(x);
}
#endif

INLINE vector activate(int32_t function, vector x)
{
    switch (function) {
    case RN_RELU:
        return at_least(x, 0);
    case RN_GELU:
        return gelu(x);
    case RN_SILU:
        return x * sigmoid_of_number(x);
    case RN_HARD_SWISH:
        return x * hard_sigmoid(x);
    case RN_HARD_SIGMOID:
        return hard_sigmoid(x);
    case RN_SIGMOID:
        return sigmoid(x);
    case RN_TANH:
        return hyperbolic_tangent(x);
    default:
        return x;
    }
}

/* dy times the function's slope at x. Beside `activate`, the two share most of their work. */
INLINE vector through_slope(int32_t function, vector x, vector dy)
{
    switch (function) {
    case RN_RELU:
        return gated(dy, x);
    case RN_GELU:
        return dy * slope_of_gelu(x);
    case RN_SILU:
        return dy * slope_of_silu(x);
    case RN_HARD_SWISH:
        return choose(x <= -3, splat(0), choose(x >= 3, dy, dy * (x * (1.0f / 3) + 0.5f)));
    case RN_HARD_SIGMOID:
        return choose(magnitude(x) >= 3, splat(0), dy * (1.0f / 6));
    case RN_SIGMOID:
        return dy * sigmoid(x) * sigmoid(-x);
    case RN_TANH:
        return dy * 4 * sigmoid(2 * x) * sigmoid(-2 * x);
    default:
        return dy;
    }
}

/* y = function(x) or, given dy, y = dy times the slope at x; on all the threads. */
void map_function(const rn_backend *, int32_t function, int64_t count, const float *x,
                  const float *dy, float *y) PER_ISA(map_function);

/* Calls the INLINE `routine(function, ...)`. The commonest functions get a copy of it each, in
 * which they are constants, so that its loops do not ask which function they have. */
#define WITH_FUNCTION(function, routine, ...) \
    ((function) == RN_IDENTITY     ? routine(RN_IDENTITY, __VA_ARGS__) \
     : (function) == RN_RELU       ? routine(RN_RELU, __VA_ARGS__) \
     : (function) == RN_GELU       ? routine(RN_GELU, __VA_ARGS__) \
     : (function) == RN_SILU       ? routine(RN_SILU, __VA_ARGS__) \
     : (function) == RN_HARD_SWISH ? routine(RN_HARD_SWISH, __VA_ARGS__) \
                                   : routine(function, __VA_ARGS__))

#endif
