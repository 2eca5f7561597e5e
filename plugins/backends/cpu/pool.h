/* The parts of pooling that batch normalization fuses with. */
#ifndef CPU_POOL_H
#define CPU_POOL_H

#include "kernels.h"
#include "lines.h"

/* (x - mean) * scale + bias, by channel. */
typedef struct affine {
    const float *mean, *scale, *bias;
} affine;

INLINE vector apply(affine map, vector x, int64_t c, int64_t left)
{
    return (x - load_some(map.mean + c, left)) * load_some(map.scale + c, left) +
           load_some(map.bias + c, left);
}

/* y = maxpool(relu(map(x))). Where y is zero the winner is RN_NO_TAP; `chosen` receives the x
 * that each y came from. */
void pool_rectified(const rn_pool *, affine map, float *chosen, int threads)
    PER_ISA(pool_rectified);

/* Adds to one line of dx its share of dy, times `scale` for each channel unless that is NULL. */
void unpool_line(const rn_pool *, int64_t line, const float *scale) PER_ISA(unpool_line);

#endif
