/* rn_encode, on vectors. */
#ifndef CPU_FOLDED_ROUNDING_H
#define CPU_FOLDED_ROUNDING_H

#include "../vector.h"

INLINE void store_coded(uint8_t *to, vector value, vector per_step, integers zero, int64_t left)
{
    /* Far past any byte, and far from the end of the integers. */
    const vector steps = at_most(value * per_step, 1024);

#if LANES == 16
    const __m512i code = _mm512_add_epi32(_mm512_cvtps_epi32(steps), (__m512i)zero);

    _mm_mask_storeu_epi8(to, first_lanes(left),
                         _mm512_cvtusepi32_epi8(_mm512_max_epi32(code, _mm512_setzero_si512())));
#elif LANES == 8
    const vector code =
        _mm256_cvtepi32_ps(_mm256_cvtps_epi32(steps)) + __builtin_convertvector(zero, vector);

    store_bytes(to, at_most(at_least(code, 0), 255), left);
#else
    /* Adding this rounds to a whole number, and leaves it in the lowest bits. */
    const vector shifter = splat(0x1.8p23f);
    const integers whole =
        (integers)(choose(steps > -1024, steps, splat(-1024)) + shifter) - (integers)shifter + zero;

    store_bytes(to, at_most(at_least(__builtin_convertvector(whole, vector), 0), 255), left);
#endif
}

#endif
