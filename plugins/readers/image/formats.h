/* One decoder for each format. All give grey or RGB bytes as stored: alpha is dropped, and neither
 * gamma nor a colour profile is applied. */
#ifndef IMAGE_FORMATS_H
#define IMAGE_FORMATS_H

#include <runner/reader.h>

typedef struct picture {
    rn_reader *reader;
    const uint8_t *file;
    size_t size;
    rn_sample *sample;
    int orientation; /* EXIF's, from 1 to 8; anything else means upright */
} picture;

rn_status decode_jpeg(picture *);
rn_status decode_png(picture *);
rn_status decode_tiff(picture *);
rn_status decode_webp(picture *);
rn_status decode_bmp(picture *);

extern const char depth_notice[];

static inline rn_status make_room(picture *self, int64_t height, int64_t width, int64_t channels)
{
    return rn_make_pixels(self->reader, self->sample, 1, height, width, channels);
}

static inline rn_status out_of_memory(picture *self)
{
    return rn_fail(self->reader, "out of memory");
}

/* orientation.c */
void read_exif(picture *, const uint8_t *block, size_t size);
rn_status turn_upright(picture *);

#endif
