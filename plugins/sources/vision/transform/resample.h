/* Antialiased resizing in 8 bits, which agrees with Pillow's. */
#ifndef VISION_RESAMPLE_H
#define VISION_RESAMPLE_H

#include "core/base/pool.h"

#include <runner/pixels.h>

/* Along one axis: source pixels [start, start + length) are resized to `scaled` pixels, and the
 * output begins at `offset` in that. What it covers outside them is blank. */
typedef struct span {
    int64_t start, length, scaled, offset;
} span;

/* Resizes any number of frames alike. */
typedef struct resampler resampler;

/* Of `to`, only the size of a frame matters. */
rn_status resampler_new(pool *, span y, span x, bool bicubic, uint8_t blank, const rn_pixels *to,
                        resampler **);
/* `from` is one frame, with the channels of `to`. */
void resample(const resampler *, const rn_pixels *from, uint8_t *to);

#endif
