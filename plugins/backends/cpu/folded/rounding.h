/* rn_encode, on vectors. */
#ifndef CPU_FOLDED_ROUNDING_H
#define CPU_FOLDED_ROUNDING_H

#include "../vector.h"

typedef struct vector_coding {
    vector per_step, zero;
} vector_coding;

INLINE void store_coded(uint8_t *to, vector value, vector_coding coding, int64_t left)
{
    const vector code = value * coding.per_step + coding.zero;

#if LANES == 16
    _mm512_mask_cvtusepi32_storeu_epi8(to, first_lanes(left),
                                       _mm512_cvtps_epu32(at_least(code, 0)));
#else
    /* Adding this rounds to a whole number. */
    const float shifter = 0x1p23f;

    store_bytes(to, at_most(choose(code > 0, code, splat(0)), 255) + shifter - shifter, left);
#endif
}

#endif
