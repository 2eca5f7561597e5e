#include "formats.h"

#include <png.h>
#include <string.h>

typedef struct source {
    picture *picture;
    size_t offset;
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

static rn_status read_picture(picture *picture, png_structp png, png_infop info)
{
    const rn_pixels *pixels = &picture->sample->pixels;
    png_uint_32 exif_size;
    uint8_t *exif;

    /* Texts and colour profiles are of no use here, and may inflate to gigabytes. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    /* libpng would call a long picture damaged; make_room says what the limit is. */
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    RN_TRY(make_room(picture, png_get_image_height(png, info), png_get_image_width(png, info),
                     png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR ? 3 : 1));
    if (png_get_bit_depth(png, info) == 16)
        picture->sample->notice = depth_notice;
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_strip_alpha(png);
    const int passes = png_set_interlace_handling(png);

    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < pixels->height; y++)
            png_read_row(png, pixels->data + y * pixels->width * pixels->channels, NULL);
    png_read_end(png, info);
    if (png_get_eXIf_1(png, info, &exif_size, &exif))
        read_exif(picture, exif, exif_size);
    return RN_OK;
}

static rn_status read_or_escape(picture *picture, png_structp png, png_infop info)
{
    if (setjmp(png_jmpbuf(png)))
        return RN_FAILED;
    return read_picture(picture, png, info);
}

rn_status decode_png(picture *picture)
{
    source source = {picture, 0};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &source, on_error, on_warning);
    png_infop info = png_create_info_struct(png);

    png_set_read_fn(png, &source, on_read);
    const rn_status status = info ? read_or_escape(picture, png, info) : out_of_memory(picture);

    png_destroy_read_struct(&png, &info, NULL);
    return status;
}
