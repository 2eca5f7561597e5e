#include "formats.h"

#include <errno.h>
#include <limits.h>
#include <stb/stb_image.h>
#include <stdlib.h>
#include <string.h>

/* stb_image reads zeros past the end of a file, so this notes whether it went there. */
typedef struct source {
    const picture *picture;
    size_t offset;
    bool ran_out;
} source;

static int on_read(void *context, char *bytes, int wanted)
{
    source *self = context;
    const size_t left = self->offset < self->picture->size ? self->picture->size - self->offset : 0;
    const size_t count = left < (size_t)wanted ? left : (size_t)wanted;

    if (count)
        memcpy(bytes, self->picture->file + self->offset, count);
    self->offset += count;
    self->ran_out |= count == 0;
    return (int)count;
}

static void on_skip(void *context, int count)
{
    ((source *)context)->offset += (size_t)count;
}

static int at_end(void *context)
{
    const source *self = context;

    return self->offset >= self->picture->size;
}

rn_status decode_bmp(picture *self)
{
    static const stbi_io_callbacks callbacks = {on_read, on_skip, at_end};
    source source = {self, 0, false};
    int width, height, channels;

    if (!stbi_info_from_memory(self->file, (int)self->size, &width, &height, &channels))
        return rn_fail(self->reader, "a damaged BMP, or a compressed one, which cannot be read");
    /* A negative height means that the rows run from the top. */
    rn_raster raster = {.height = llabs(height),
                        .width = width,
                        .channels = channels == 4 ? 4 : 3,
                        .alpha = channels == 4 ? RN_STRAIGHT_ALPHA : RN_NO_ALPHA};

    RN_TRY(rn_check_size(self->reader, self->sample, raster.height, raster.width));
    /* A pixel takes a bit at least, and stb_image would make up all that are missing. */
    if (llabs(height) * width / CHAR_BIT > (long long)self->size)
        return rn_fail(self->reader, "truncated or damaged BMP");
    const size_t size = raster.library_bytes = (size_t)(raster.height * width * raster.channels);

    RN_TRY(make_raster(self, &raster));
    errno = 0;
    uint8_t *rgb = stbi_load_from_callbacks(&callbacks, &source, &width, &height, &channels,
                                            (int)raster.channels);

    if (!rgb && errno == ENOMEM)
        return rn_out_of_memory(self->reader);
    const bool whole = rgb && !source.ran_out;

    if (whole)
        memcpy(raster.data, rgb, size);
    stbi_image_free(rgb);
    return whole ? RN_OK : rn_fail(self->reader, "truncated or damaged BMP");
}
