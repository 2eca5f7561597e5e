#include "formats.h"

#include <errno.h>
#include <png.h>
#include <string.h>

typedef struct source {
    picture *picture;
    size_t offset;
    bool has_all_rows;
} source;

static _Noreturn void on_error(png_structp png, const char *message)
{
    const source *self = png_get_error_ptr(png);

    self->picture->reader->host->explain("truncated or damaged PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void on_read(png_structp png, uint8_t *bytes, size_t count)
{
    source *self = png_get_io_ptr(png);

    if (count > self->picture->size - self->offset)
        png_error(png, "the file ends early");
    memcpy(bytes, self->picture->file + self->offset, count);
    self->offset += count;
}

/* The chunk acTL counts an animation's frames. Each chunk has a size, a name, data and a sum. */
static bool is_animated(const picture *picture)
{
    enum { SIGNATURE = 8, WORD = 4, NAME = WORD, DATA = 2 * WORD, EMPTY_CHUNK = 3 * WORD };

    for (size_t at = SIGNATURE; at + EMPTY_CHUNK <= picture->size;) {
        const uint8_t *chunk = picture->file + at;

        if (memcmp(chunk + NAME, "acTL", WORD) == 0)
            return png_get_uint_32(chunk + DATA) > 1;
        at += EMPTY_CHUNK + (size_t)png_get_uint_32(chunk);
    }
    return false;
}

static rn_status read_picture(source *self, png_structp png, png_infop info)
{
    picture *picture = self->picture;

    /* Texts and colour profiles are of no use here, and may inflate to gigabytes. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    /* libpng would call a long picture damaged; the host says what the limit is. */
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    RN_TRY(rn_check_size(picture->reader, picture->sample, png_get_image_height(png, info),
                         png_get_image_width(png, info)));
    png_set_expand(png); /* a palette's alpha and a colour key become a channel too */
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
    const int passes = png_set_interlace_handling(png);

    png_read_update_info(png, info);
    rn_raster raster = {.height = png_get_image_height(png, info),
                        .width = png_get_image_width(png, info),
                        .channels = png_get_channels(png, info),
                        .alpha = png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA
                                     ? RN_STRAIGHT_ALPHA
                                     : RN_NO_ALPHA,
                        .value_bytes = png_get_bit_depth(png, info) / 8};

    RN_TRY(make_raster(picture, &raster));
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < (size_t)raster.height; y++)
            png_read_row(png, (uint8_t *)raster.data + y * png_get_rowbytes(png, info), NULL);
    self->has_all_rows = true;
    png_read_end(png, info);
    return RN_OK;
}

/* What follows the pixels may give their orientation, but they are good without it. */
static rn_status read_or_escape(source *self, png_structp png, png_infop info)
{
    errno = 0;
    if (setjmp(png_jmpbuf(png)))
        return errno == ENOMEM      ? rn_out_of_memory(self->picture->reader)
               : self->has_all_rows ? RN_OK
                                    : RN_FAILED;
    return read_picture(self, png, info);
}

rn_status decode_png(picture *picture)
{
    source source = {picture, 0, false};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &source, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_uint_32 exif_size;
    uint8_t *exif;

    png_set_read_fn(png, &source, on_read);
    const rn_status status =
        info ? read_or_escape(&source, png, info) : rn_out_of_memory(picture->reader);

    /* Even after a failure, which may be the host stopping at the header. */
    if (png_get_eXIf_1(png, info, &exif_size, &exif))
        read_exif(picture, exif, exif_size);
    if (status == RN_OK && is_animated(picture))
        picture->sample->notice = RN_FIRST_ONLY;
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}
