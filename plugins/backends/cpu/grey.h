/* What stands in for `multiply` in the stem of a network for grey pictures. */
#ifndef CPU_GREY_H
#define CPU_GREY_H

#include "conv.h"
#include "tile.h"

enum { GREY_TAPS = 9, GREY_COLUMNS = TILE_VECTORS / 2 * LANES };

static inline bool is_grey(const rn_conv *op)
{
    const int64_t *kernel = op->window.kernel;

    return op->in.c == 1 && kernel[0] == 1 && kernel[1] == 3 && kernel[2] == 3 &&
           op->out.c % GREY_COLUMNS == 0;
}

/* Both of a's axes have an index. The taps are its depth in the first, its rows in the second. */
void multiply_by_nine(const product *) PER_ISA(multiply_by_nine);
void multiply_into_nine(const product *) PER_ISA(multiply_into_nine);

#endif
