/* Antialiased resizing in 8 bits, which agrees with Pillow's. */
#ifndef RUNNER_RESAMPLE_H
#define RUNNER_RESAMPLE_H

#include "core/base/pool.h"

#include <runner/pixels.h>

/* Along one axis: source pixels [start, start + length) are resized to `scaled` pixels, and the
 * output begins at `offset` in that. What it covers outside them is black. */
typedef struct span {
    int64_t start, length, scaled, offset;
} span;

/* `to` has its size and memory set, and as many frames and channels as `from`. */
rn_status resample(pool *scratch, const rn_pixels *from, span y, span x, bool bicubic,
                   const rn_pixels *to);

#endif
