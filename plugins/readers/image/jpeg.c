#include "formats.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

/* Real files have about ten; each one costs a pass over the whole picture. */
enum { MAX_SCANS = 500 };

typedef struct decoder {
    struct jpeg_decompress_struct jpeg; /* first, for the callbacks to find the rest */
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    char message[JMSG_LENGTH_MAX];
} decoder;

static _Noreturn void on_error(j_common_ptr jpeg)
{
    decoder *self = (decoder *)jpeg;

    self->errors.format_message(jpeg, self->message);
    longjmp(self->escape, 1);
}

/* libjpeg only warns of lost data, and paints the rest of the picture grey. */
static void on_message(j_common_ptr jpeg, int level)
{
    const int code = jpeg->err->msg_code;

    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
                      code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
        on_error(jpeg);
}

/* libjpeg learns of each scan only by decoding the one before. */
static int count_scans(const uint8_t *at, const uint8_t *end)
{
    enum { FIRST_WITH_LENGTH = 0xc0, START_OF_SCAN = 0xda, MARK = 0xff };
    int scans = 0;

    while ((at = memchr(at, MARK, (size_t)(end - at))) && end - ++at > 2 && *at != JPEG_EOI)
        if (*at >= FIRST_WITH_LENGTH && *at != MARK && (*at < JPEG_RST0 || *at > JPEG_EOI)) {
            const int length = at[1] << 8 | at[2];

            scans += *at == START_OF_SCAN;
            at += length < end - at ? length + 1 : end - at;
        }
    return scans;
}

/* Inks are stored inverted, as Adobe's programs write them. */
static void inks_to_rgb(const uint8_t *inks, size_t width, uint8_t *rgb)
{
    for (size_t x = 0; x < width; x++, inks += 4)
        for (int c = 0; c < 3; c++)
            *rgb++ = (uint8_t)((inks[c] * inks[3] + 127) / 255);
}

static rn_status read_picture(picture *picture, j_decompress_ptr jpeg)
{
    const rn_pixels *pixels = &picture->sample->pixels;

    jpeg_mem_src(jpeg, picture->file, picture->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (marker->data_length > 4 && memcmp(marker->data, "Exif", 4) == 0)
            read_exif(picture, marker->data, marker->data_length);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return rn_fail(picture->reader, "a JPEG of %d channels has no known colours",
                       jpeg->num_components);
    if (jpeg_has_multiple_scans(jpeg) &&
        count_scans(picture->file, picture->file + picture->size) > MAX_SCANS)
        return rn_fail(picture->reader, "the JPEG has more than the limit of %d scans", MAX_SCANS);
    RN_TRY(make_room(picture, jpeg->image_height, jpeg->image_width,
                     jpeg->out_color_space == JCS_GRAYSCALE ? 1 : 3));
    jpeg_start_decompress(jpeg);
    JSAMPARRAY inks =
        jpeg->out_color_space == JCS_CMYK
            ? jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1)
            : NULL;

    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = pixels->data + jpeg->output_scanline * pixels->width * pixels->channels;

        jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
        if (inks)
            inks_to_rgb(inks[0], jpeg->output_width, row);
    }
    return RN_OK;
}

static rn_status read_or_escape(picture *picture, decoder *self)
{
    if (setjmp(self->escape))
        return self->errors.msg_code == JERR_OUT_OF_MEMORY
                   ? out_of_memory(picture)
                   : rn_fail(picture->reader, "truncated or damaged JPEG: %s", self->message);
    jpeg_create_decompress(&self->jpeg);
    return read_picture(picture, &self->jpeg);
}

rn_status decode_jpeg(picture *picture)
{
    decoder self = {0};

    self.jpeg.err = jpeg_std_error(&self.errors);
    self.errors.error_exit = on_error;
    self.errors.emit_message = on_message;
    const rn_status status = read_or_escape(picture, &self);

    jpeg_destroy_decompress(&self.jpeg);
    return status;
}
