#ifndef IMAGE_TIFF_H
#define IMAGE_TIFF_H

#include "formats.h"

#include <tiffio.h>

enum { MESSAGE_SIZE = 1024, MAX_BANDS = 64 };

/* The pages that are the bands of one picture. */
typedef struct stack {
    uint16_t bands; /* 0 if the picture is a single page */
    tdir_t pages[MAX_BANDS];
    bool has_more; /* at other depths or times */
} stack;

/* An open file, and the tags of the page that is being read. */
typedef struct page {
    picture *picture;
    TIFF *tiff;
    toff_t offset;
    char message[MESSAGE_SIZE]; /* libtiff's last error */

    uint32_t height, width;
    uint32_t block_height, block_width; /* of a tile or a strip */
    uint16_t bits, samples, format, photometric, planar, compression;
    stack stack;
} page;

rn_status refuse_damaged_tiff(page *);
/* Goes to the page of a band of the stack, which must be like the page before. */
rn_status turn_to_band(page *, uint16_t band);

/* tiff_open.c: opens the picture's file, calls `read` and closes it. */
rn_status with_open_tiff(page *, rn_status (*read)(page *));

/* tiff_stack.c: fills in `stack`, if the page says that it is the first of several channels. */
rn_status find_stack(page *);

/* tiff_values.c: grey, RGB and palette pages, in any layout and depth. */
rn_status read_stored_values(page *);

#endif
