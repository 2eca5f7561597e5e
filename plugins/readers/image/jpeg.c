#include "formats.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

/* Real files have about ten; each one costs a pass over the whole picture. */
enum { MAX_SCANS = 500 };

/* Pictures up to this size cost little, and keep the pixels that other programs give. */
enum { SMALL_PIXELS = 3000000 };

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

/* libjpeg is fast at a half, a quarter and an eighth. */
static void reduce(j_decompress_ptr jpeg, int64_t least_side)
{
    const int64_t height = jpeg->image_height, width = jpeg->image_width;
    const int64_t side = height < width ? height : width;

    jpeg->scale_num = jpeg->scale_denom = 1; /* IJG's own libjpeg starts from 8/8 */
    while (least_side && height * width > SMALL_PIXELS && jpeg->scale_denom < DCTSIZE &&
           side >= least_side * 2 * jpeg->scale_denom)
        jpeg->scale_denom *= 2;
    jpeg_calc_output_dimensions(jpeg);
}

/* A picture of several scans is held whole as coefficients, whatever size it is decoded at. */
static uint64_t coefficient_bytes(j_decompress_ptr jpeg)
{
    uint64_t blocks = 0;

    for (int c = 0; c < jpeg->num_components && jpeg_has_multiple_scans(jpeg); c++)
        blocks +=
            (uint64_t)jpeg->comp_info[c].height_in_blocks * jpeg->comp_info[c].width_in_blocks;
    return blocks * sizeof(JBLOCK);
}

static rn_status read_picture(picture *picture, j_decompress_ptr jpeg)
{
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
    RN_TRY(rn_check_size(picture->reader, picture->sample, jpeg->image_height, jpeg->image_width));
    reduce(jpeg, picture->sample->decoding->least_side);
    rn_raster raster = {.height = jpeg->output_height,
                        .width = jpeg->output_width,
                        .channels = jpeg->out_color_space == JCS_GRAYSCALE ? 1 : 3,
                        .library_bytes = coefficient_bytes(jpeg)};

    RN_TRY(make_raster(picture, &raster));
    jpeg_start_decompress(jpeg);
    JSAMPARRAY inks =
        jpeg->out_color_space == JCS_CMYK
            ? jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1)
            : NULL;

    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row =
            (JSAMPROW)raster.data + jpeg->output_scanline * raster.width * raster.channels;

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
                   ? rn_out_of_memory(picture->reader)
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
