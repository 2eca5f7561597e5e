/* Memory that one thread decodes into, again and again. */
#ifndef VISION_CANVAS_H
#define VISION_CANVAS_H

#include "../settings.h"
#include "budget.h"
#include "raster.h"

#include <runner/reader.h>

enum { MAX_FILE_MIB = 1024 };

typedef struct buffer {
    uint8_t *bytes;
    size_t size;
} buffer;

/* A canvas that peeks stops each reader before it decodes, so that every sample fails. */
typedef enum { NO_PEEK, PEEK_AT_SIZES, PEEK_AT_DEEP_VALUES } peek;

/* Start from canvas_for. */
typedef struct outline {
    int64_t height, width;
} outline;

typedef struct canvas {
    rn_sample sample; /* first, for the host's functions to find the rest */
    rn_decoding decoding;
    const data_settings *settings;
    int64_t least_side; /* what this sample needs, if that is more than its set does */
    rn_raster raster;   /* it has data if the reader made one */
    backdrop *backdrop; /* of the clip that is being read, or NULL for a picture's own */
    uint8_t *memory;
    size_t capacity;

    buffer file, scratch; /* these and the library's last for one call of a reader */
    size_t library_bytes;
    size_t converted_bytes; /* for the pixels in the model's channels */
    budget *budget;         /* or NULL; with one, call canvas_rest after each sample */
    share share;

    peek peek;
    size_t peeked_need;
    outline peeked_outline; /* as stored */
    bool peeked_values;     /* the raster is whole, and as it was stored */
} canvas;

canvas canvas_for(const data_settings *);
void canvas_free(canvas *);
/* Gives up the pixels, and all but a little memory. */
void canvas_rest(canvas *);
/* Points `pixels` at room for their size, whatever the limit. */
rn_status canvas_hold(canvas *, rn_pixels *);
/* Makes `file` that many bytes long. */
rn_status canvas_hold_file(canvas *, size_t size);
/* Puts that many bytes of an open file in `file`. */
rn_status canvas_load(canvas *, int descriptor, size_t size);

/* Around a reader's call. The second makes upright 8-bit pixels of what the reader has left. */
void canvas_begin(canvas *);
rn_status canvas_end(canvas *, rn_status);

/* For rn_reader_host. */
rn_status make_pixels(rn_sample *, int64_t frames, int64_t height, int64_t width, int64_t channels);
rn_status make_raster(rn_sample *, rn_raster *);
rn_status check_pixel_limit(rn_sample *, int64_t height, int64_t width);

#endif
