#ifndef IMAGE_TIFF_H
#define IMAGE_TIFF_H

#include "formats.h"

#include <tiffio.h>

enum { MESSAGE_SIZE = 1024 };

/* An open file, and the tags of the page that is being read. */
typedef struct page {
    picture *picture;
    TIFF *tiff;
    toff_t offset;
    char message[MESSAGE_SIZE]; /* libtiff's last error */

    uint32_t height, width;
    uint32_t block_height, block_width; /* of a tile or a strip */
    uint16_t bits, samples, format, photometric, planar, compression;
} page;

rn_status refuse_damaged_tiff(page *);

/* tiff_values.c: grey, RGB and palette pages, in any layout and depth. */
rn_status read_stored_values(page *);

#endif
