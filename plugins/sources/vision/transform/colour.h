/* Changes to the colours of 8-bit pixels. */
#ifndef VISION_COLOUR_H
#define VISION_COLOUR_H

#include "core/base/pool.h"

#include <runner/pixels.h>
#include <runner/random.h>

/* ITU-R 601 luma. */
static inline uint8_t grey_of(const uint8_t *pixel, int64_t channels)
{
    return channels == 3
               ? (uint8_t)((pixel[0] * 19595 + pixel[1] * 38470 + pixel[2] * 7471 + 32768) >> 16)
               : pixel[0];
}

/* Grey to colour or back, in new memory, if `pixels` has another number of channels. */
rn_status convert_channels(pool *scratch, rn_pixels *pixels, int64_t channels);

/* torchvision's ColorJitter: brightness, contrast, saturation and hue, in a random order. */
void jitter_colours(const rn_pixels *, rn_reals amounts, rn_random *);

#endif
