/* The parts of pooling, and those that batch normalization fuses with. */
#ifndef CPU_POOL_H
#define CPU_POOL_H

#include "kernels.h"
#include "lines.h"
#include "plugins/operations/pool.h"

/* (x - mean) * scale + bias, by channel. */
typedef struct affine {
    const float *mean, *scale, *bias;
} affine;

INLINE vector apply(affine map, vector x, int64_t c, int64_t left)
{
    return (x - load_some(map.mean + c, left)) * load_some(map.scale + c, left) +
           load_some(map.bias + c, left);
}

/* A window's largest value so far, its tap, and the x that it came from. */
typedef struct contest {
    vector best, winner, chosen;
} contest;

INLINE void challenge(contest *so_far, vector value, float tap, vector x)
{
    /* NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself. */
    const integers wins = (value > so_far->best) | (value != value);

    so_far->best = choose(wins, value, so_far->best);
    so_far->winner = choose(wins, splat(tap), so_far->winner);
    so_far->chosen = choose(wins, x, so_far->chosen);
}

/* Some lines of y = maxpool(relu(map(x))). Where y is zero the winner is RN_NO_TAP; `chosen`
 * receives the x that each y came from. */
void pool_rectified(const rn_pool *, span lines, affine map, float *chosen) PER_ISA(pool_rectified);

/* Some lines of dx = scale * (the gradient of the pooling) + map(x). */
void unpool_normalized(const rn_pool *, span lines, const float *scale, affine map)
    PER_ISA(unpool_normalized);

/* The same two, faster, for a pooling that `pools_quads`. */
bool pools_quads(const rn_pool *) PER_ISA(pools_quads);
void pool_rectified_quads(const rn_pool *, span lines, affine map, float *chosen)
    PER_ISA(pool_rectified_quads);
void unpool_normalized_quads(const rn_pool *, span lines, const float *scale, affine map)
    PER_ISA(unpool_normalized_quads);

/* One line of y, and one of dx. */
void average_line(const rn_pool *, int64_t line) PER_ISA(average_line);
void unaverage_line(const rn_pool *, int64_t line) PER_ISA(unaverage_line);

void pool_backward(rn_backend *, const void *arguments) PER_ISA(pool_backward);

#endif
