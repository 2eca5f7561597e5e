/* A decoded picture or clip. */
#ifndef RUNNER_PIXELS_H
#define RUNNER_PIXELS_H

#include <stdint.h>

/* Upright, 8 bits a value, packed as frames x height x width x channels (grey, or red, green and
 * blue). This struct never grows. */
typedef struct rn_pixels {
    uint8_t *data;
    int64_t frames;
    int64_t height;
    int64_t width;
    int64_t channels;
} rn_pixels;

#endif
