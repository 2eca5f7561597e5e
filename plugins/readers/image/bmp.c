#include "formats.h"

#include <errno.h>
#include <limits.h>
#include <stb_image.h>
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
    RN_TRY(make_room(self, llabs(height), width, 3));
    /* A pixel takes a bit at least, and stb_image would make up all that are missing. */
    if (llabs(height) * width / CHAR_BIT > (long long)self->size)
        return rn_fail(self->reader, "truncated or damaged BMP");
    errno = 0;
    uint8_t *rgb = stbi_load_from_callbacks(&callbacks, &source, &width, &height, &channels, 3);

    if (!rgb && errno == ENOMEM)
        return out_of_memory(self);
    const bool whole = rgb && !source.ran_out;

    if (whole)
        memcpy(self->sample->pixels.data, rgb, (size_t)height * (size_t)width * 3);
    stbi_image_free(rgb);
    return whole ? RN_OK : rn_fail(self->reader, "truncated or damaged BMP");
}
