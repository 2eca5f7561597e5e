/* What the two Winograd algorithms share: some tiles' way into the domain, and out of it. */
#ifndef CPU_FOLDED_WINOGRAD_BLOCK_H
#define CPU_FOLDED_WINOGRAD_BLOCK_H

#include "../winograd.h"
#include "folded.h"

typedef struct tile_block {
    const folded_job *job;
    span tiles;
    /* Each has a matrix for every point, with a row for every tile. The strides of the patches are
     * in floats. */
    sums_row *sums;
    float *patches;
    int64_t tile_stride, point_stride;
} tile_block;

static inline int64_t tile_count(const rn_folded_conv *op)
{
    return rn_positions(tiles_over(op->out));
}

/* The extra row spreads the points over the cache's sets. */
static inline sums_row *sums_at(const tile_block *block, int64_t point)
{
    return block->sums + point * (length(block->tiles) + 1);
}

int64_t block_bytes(const rn_folded_conv *, int64_t tiles) PER_ISA(block_bytes);
/* Lays the block out in that much scratch memory, and fills in its patches. */
tile_block transform_block(const folded_job *, span tiles, char *scratch) PER_ISA(transform_block);
/* Turns its sums into that part of the output. */
void restore_block(const tile_block *, span vectors) PER_ISA(restore_block);

#endif
