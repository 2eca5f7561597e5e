/* Floats of 16 bits, for which C11 has no type. */
#ifndef RUNNER_HALF_H
#define RUNNER_HALF_H

#include <math.h>
#include <stdint.h>

static inline double from_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                        : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                       : ldexp(fraction, -24);

    return bits >> 15 ? -size : size;
}

#endif
