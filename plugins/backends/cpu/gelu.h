/* GELU and its slope for AVX-512, which looks up 16 values in a register at once. That takes a
 * third of the time of the formulas in functions.h, and the error is under 1e-6.
 *
 * Both come from a function of |x|, by symmetry. Lane k of a table has the coefficients of a
 * quartic that equals the function at the five Chebyshev points of the piece around |x| = k *
 * PIECE_WIDTH. The first piece is exact at zero, and the last is the function's limit. */
#ifndef CPU_GELU_H
#define CPU_GELU_H

#include "vector.h"

#if LANES == 16

#define PIECE_WIDTH 0.375f

INLINE vector piecewise_quartic(const vector table[5], vector x)
{
    const vector a = at_most(magnitude(x), 15 * PIECE_WIDTH);
    /* Adding this rounds to a whole number, and leaves it in the lowest bits. */
    const __m512i piece = (__m512i)(a * (1 / PIECE_WIDTH) + 0x1p23f);
    vector sum = _mm512_permutexvar_ps(piece, table[4]);

    UNROLLED
    for (int power = 3; power >= 0; power--)
        sum = sum * a + _mm512_permutexvar_ps(piece, table[power]);
    return sum;
}

INLINE vector gelu(vector x)
{
    static const vector below_relu[] = {
        {0, -8.650338e-5f, -0.0049955607f, -0.029870465f, -0.045418978f, 0.062014528f, 0.34834492f,
         0.6689314f, 0.8049255f, 0.69396913f, 0.45485857f, 0.23437333f, 0.096997075f, 0.03272503f,
         0.00909859f, 0},
        {0.50000006f, 0.501292f, 0.5339153f, 0.63966316f, 0.69156134f, 0.44253027f, -0.11166704f,
         -0.6414215f, -0.8392153f, -0.70210284f, -0.4335802f, -0.2087551f, -0.08063322f,
         -0.025428372f, -0.0066251894f, 0},
        {-0.3989483f, -0.4062037f, -0.48893192f, -0.65889096f, -0.72364837f, -0.50676125f,
         -0.103839904f, 0.2248227f, 0.3327555f, 0.269192f, 0.15604602f, 0.0700375f, 0.02521162f,
         0.0074248663f, 0.0018117316f, 0},
        {1.4699384e-4f, 0.018691229f, 0.11381587f, 0.23621663f, 0.27203438f, 0.18791339f,
         0.057499498f, -0.03323056f, -0.05941955f, -0.04631759f, -0.025116429f, -0.010486095f,
         -0.003513208f, -9.6541055e-4f, -2.2049816e-4f, 0},
        {0.065531336f, 0.04677834f, 0.0048600775f, -0.028463049f, -0.035875443f, -0.0236148f,
         -0.007759002f, 0.0016443417f, 0.0040283743f, 0.0030152076f, 0.0015246262f, 5.9095246e-4f,
         1.8405361e-4f, 4.7156675e-5f, 1.0076425e-5f, 0},
    };

    return at_least(x, 0) - piecewise_quartic(below_relu, x);
}

INLINE vector slope_of_gelu(vector x)
{
    static const vector beyond_half[] = {
        {0, 2.1550612e-4f, 3.425916e-4f, -0.050532103f, -0.25618762f, -0.48471516f, -0.30175063f,
         0.45528597f, 1.3283517f, 1.7432344f, 1.5971651f, 1.1934795f, 0.8357919f, 0.6288247f,
         0.539959f, 0.5f},
        {0.797884f, 0.7944845f, 0.7908252f, 0.99825966f, 1.6216173f, 2.174763f, 1.8350042f,
         0.5968439f, -0.65162265f, -1.1805398f, -1.020392f, -0.61028427f, -0.27726915f,
         -0.099689715f, -0.02901843f, 0},
        {9.714463e-5f, 0.020870231f, 0.038379353f, -0.28062952f, -0.9920761f, -1.4952363f,
         -1.2587517f, -0.49846193f, 0.17161654f, 0.42460734f, 0.35877103f, 0.20246233f,
         0.086151235f, 0.028996611f, 0.0079154065f, 0},
        {-0.26855686f, -0.32885396f, -0.35951146f, -0.14008123f, 0.22229451f, 0.42613328f,
         0.3530149f, 0.14527814f, -0.014705329f, -0.06851439f, -0.05648692f, -0.029996734f,
         -0.011934956f, -0.0037566712f, -9.610631e-4f, 0},
        {0.022238003f, 0.09482867f, 0.1132871f, 0.056298953f, -0.013203334f, -0.044231262f,
         -0.035758384f, -0.014447838f, -1.1164339e-4f, 0.004182202f, 0.0033583334f, 0.0016740423f,
         6.21852e-4f, 1.8287938e-4f, 4.3820794e-5f, 0},
    };
    const integers sign = (integers)x & INT32_MIN;

    return 0.5f + (vector)((integers)piecewise_quartic(beyond_half, x) ^ sign);
}

#endif

#endif
