/* Draws a heat map over a picture. */
#ifndef EXPLAIN_OVERLAY_H
#define EXPLAIN_OVERLAY_H

#include "saliency.h"

/* Where the model's input lies along one side of a picture, which runs from 0 to 1. Padding lies
 * outside that range. */
typedef struct reach {
    double start, length;
} reach;

typedef struct placement {
    reach y, x;
} placement;

/* For a picture of that size, as evaluation crops, pads or stretches it. */
placement place_input(rn_hook *, int64_t height, int64_t width);

/* Fills `to`, one frame in colour and of any size, with the first frame of `from` in grey. That is
 * tinted from dark blue to bright yellow by one frame's map, so lightness alone tells the evidence.
 * What the model did not see is left grey. */
void draw_overlay(const rn_pixels *to, const rn_pixels *from, const heat_maps *, const float *map,
                  placement);

#endif
