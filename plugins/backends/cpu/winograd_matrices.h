/* The matrices of F(4, 3), each applied to one column of vectors.
 *
 * They interpolate at 0, +-NEAR, +-FAR and infinity. These points lose several times less
 * precision than the customary +-1 and +-2, for the same number of instructions. */
#ifndef CPU_WINOGRAD_MATRICES_H
#define CPU_WINOGRAD_MATRICES_H

#include "vector.h"

#define NEAR 0.70710678f /* its square is 1/2 */
#define FAR 1.41421356f  /* its square is 2 */

/* The reciprocals of the Lagrange denominators at those points. */
#define NEAR_WEIGHT (-2.0f / 3)
#define FAR_WEIGHT (1.0f / 6)

typedef void matrix(vector *out, const vector *in);

INLINE void b_transposed(vector *out, const vector *in)
{
    const vector near_even = in[4] - 2 * in[2], near_odd = in[3] - 2 * in[1];
    const vector far_even = in[4] - 0.5f * in[2], far_odd = in[3] - 0.5f * in[1];

    out[0] = in[0] + in[4] - 2.5f * in[2];
    out[1] = near_even + NEAR * near_odd;
    out[2] = near_even - NEAR * near_odd;
    out[3] = far_even + FAR * far_odd;
    out[4] = far_even - FAR * far_odd;
    out[5] = in[1] + in[5] - 2.5f * in[3];
}

INLINE void a_plain(vector *out, const vector *in)
{
    const vector near_even = in[0] + 0.5f * in[2], near_odd = in[1] + 0.5f * in[3];
    const vector far_even = in[0] + 2 * in[2], far_odd = in[1] + 2 * in[3];

    out[0] = in[0];
    out[1] = near_even + NEAR * near_odd;
    out[2] = near_even - NEAR * near_odd;
    out[3] = far_even + FAR * far_odd;
    out[4] = far_even - FAR * far_odd;
    out[5] = in[3];
}

INLINE void a_transposed(vector *out, const vector *in)
{
    const vector near_even = in[1] + in[2], near_odd = in[1] - in[2];
    const vector far_even = in[3] + in[4], far_odd = in[3] - in[4];

    out[0] = in[0] + near_even + far_even;
    out[1] = NEAR * near_odd + FAR * far_odd;
    out[2] = 0.5f * near_even + 2 * far_even;
    out[3] = in[5] + 0.5f * NEAR * near_odd + 2 * FAR * far_odd;
}

INLINE void g_plain(vector *out, const vector *in)
{
    const vector near_even = NEAR_WEIGHT * (in[0] + 0.5f * in[2]);
    const vector far_even = FAR_WEIGHT * (in[0] + 2 * in[2]);

    out[0] = in[0];
    out[1] = near_even + NEAR_WEIGHT * NEAR * in[1];
    out[2] = near_even - NEAR_WEIGHT * NEAR * in[1];
    out[3] = far_even + FAR_WEIGHT * FAR * in[1];
    out[4] = far_even - FAR_WEIGHT * FAR * in[1];
    out[5] = in[2];
}

INLINE void g_transposed(vector *out, const vector *in)
{
    const vector near_even = in[1] + in[2], near_odd = in[1] - in[2];
    const vector far_even = in[3] + in[4], far_odd = in[3] - in[4];

    out[0] = in[0] + NEAR_WEIGHT * near_even + FAR_WEIGHT * far_even;
    out[1] = NEAR_WEIGHT * NEAR * near_odd + FAR_WEIGHT * FAR * far_odd;
    out[2] = in[5] + 0.5f * NEAR_WEIGHT * near_even + 2 * FAR_WEIGHT * far_even;
}

#endif
