/* How a kernel's threads are laid over its arrays. */
#ifndef CUDA_SHAPES_H
#define CUDA_SHAPES_H

#include <stdbool.h>
#include <stdint.h>

/* A thread takes an octet of neighbouring values at a time, which in bfloat16 is one access of 16
 * bytes. A block has LANES threads. */
enum { OCTET = 8, ACCESS = 16, WARP = 32, LANES = 256 };

/* What a launch's activations are like. The busy kernels are compiled again for each whole form. */
typedef struct form {
    bool narrow; /* bfloat16, and otherwise float32 */
    bool whole;  /* no row ends inside an octet, and every array is aligned for an access */
} form;

static inline int64_t divide_up(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static inline int64_t octets_in(int64_t count)
{
    return divide_up(count, OCTET);
}

static inline int64_t value_size(bool narrow)
{
    return narrow ? 2 : 4;
}

/* Covers `sets` matrices that have the same columns. A block takes one tile of the columns, which
 * is `across` octets wide, and one strip of one set's rows, `down` rows at a time. */
typedef struct tiling {
    int64_t sets, columns;
    uint32_t strips, tiles, across, down;
} tiling;

/* A thread's part of that: the rows `first`, `first + step`, ... of `count` columns. */
typedef struct share {
    int64_t set, column, first, step;
    uint32_t strip;
    int count; /* below 1 if it has nothing to do */
} share;

static inline int64_t blocks_in(tiling by)
{
    return by.sets * by.strips * by.tiles;
}

static inline share share_of(const tiling *by, uint32_t block, uint32_t lane)
{
    const uint32_t tile = block % by->tiles, strip = block / by->tiles % by->strips;
    const uint32_t row = lane / by->across;
    const int64_t column = (int64_t)(tile * by->across + lane % by->across) * OCTET;
    const int64_t left = row < by->down ? by->columns - column : 0;
    const share its = {
        block / by->tiles / by->strips, column, strip * by->down + row,
        by->strips * by->down,          strip,  left < OCTET ? (int)left : (int)OCTET};

    return its;
}

/* Some of an array's positions: `outer.size` runs of `inner.size` each. Whichever axes are left out
 * of samples x frames x height x width, no more than two such runs of axes remain. */
typedef struct lattice {
    struct {
        uint32_t size, step;
    } outer, inner;
} lattice;

static inline int64_t points_in(lattice some)
{
    return (int64_t)some.outer.size * some.inner.size;
}

static inline int64_t position_in(const lattice *some, int64_t point)
{
    const uint32_t run = some->outer.size > 1 ? (uint32_t)point / some->inner.size : 0;

    return (int64_t)run * some->outer.step +
           (point - (int64_t)run * some->inner.size) * some->inner.step;
}

/* The point that differs from `position` only along the axes that the lattice leaves out. */
static inline int64_t point_under(const lattice *some, int64_t position)
{
    const uint32_t at = (uint32_t)position;
    const uint32_t run = some->outer.size > 1 ? at / some->outer.step % some->outer.size : 0;
    const uint32_t within = some->inner.size > 1 ? at / some->inner.step % some->inner.size : 0;

    return run * some->inner.size + within;
}

#endif
