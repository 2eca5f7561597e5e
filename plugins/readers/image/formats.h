/* One decoder for each format. All give the values as they are stored: neither gamma nor a colour
 * profile is applied. */
#ifndef IMAGE_FORMATS_H
#define IMAGE_FORMATS_H

#include <runner/reader.h>

typedef struct picture {
    rn_reader *reader;
    const uint8_t *file;
    size_t size;
    rn_sample *sample;
} picture;

rn_status decode_jpeg(picture *);
rn_status decode_png(picture *);
rn_status decode_tiff(picture *);
rn_status decode_webp(picture *);
rn_status decode_bmp(picture *);

static inline rn_status make_raster(picture *self, rn_raster *raster)
{
    return rn_make_raster(self->reader, self->sample, raster);
}

/* exif.c: gives the sample the orientation in this block. */
void read_exif(picture *, const uint8_t *block, size_t size);

#endif
