/* From HDR to what an ordinary screen shows, for the readers of videos and of photos. Transfer
 * functions and primaries go by their numbers in H.273, as in FFmpeg and libheif. */
#ifndef READERS_TONE_MAP_H
#define READERS_TONE_MAP_H

#include <stdbool.h>
#include <stdint.h>

enum { SIGNAL_BITS = 12, STEPS = 1 << SIGNAL_BITS };

/* Start from zero. */
typedef struct tone_map {
    int transfer;
    const float *gamut;
    float light[STEPS];  /* for each signal, with white as 1 */
    uint8_t code[STEPS]; /* for the square root of the light, which keeps shadows apart */
} tone_map;

bool is_hdr(int transfer);
/* Costs little if the transfer function is the one that it had. */
void prepare_tone_map(tone_map *, int transfer, int primaries);
/* A pixel of 16-bit RGB, and alpha if it has four channels, into as many bytes, which may be its
 * own. */
void map_tone(const tone_map *, const uint16_t *signal, int channels, uint8_t *to);

#endif
