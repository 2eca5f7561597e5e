/* Gathers a page's tiles or strips, and its planes, into one raster. */
#include "tiff.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct palette {
    uint16_t *levels[3]; /* red, green and blue; NULL without a palette */
    int shift;
} palette;

/* One row of a tile or strip, and where its first value goes. */
typedef struct stretch {
    const uint8_t *from;
    size_t pixels, samples;
    uint8_t *to;
} stretch;

static bool has_whole_bytes(const page *self)
{
    return self->bits == 8 || self->bits == 16 || self->bits == 32 || self->bits == 64;
}

static rn_status describe_values(const page *self, rn_raster *raster)
{
    const bool is_signed = self->format == SAMPLEFORMAT_INT;
    const bool is_float = self->format == SAMPLEFORMAT_IEEEFP;

    if (self->format > SAMPLEFORMAT_VOID || !self->bits ||
        (!has_whole_bytes(self) && (is_signed || is_float || self->bits > 16)))
        return rn_fail(self->picture->reader,
                       "this kind of TIFF cannot be read: it has %d-bit values of the format %d",
                       self->bits, self->format);
    raster->kind = is_float ? RN_FLOAT_VALUES : is_signed ? RN_SIGNED_VALUES : RN_UNSIGNED_VALUES;
    raster->value_bytes = (self->bits + 7) / 8;
    if (!has_whole_bytes(self))
        raster->greatest = (1 << self->bits) - 1;
    raster->inverted = self->photometric == PHOTOMETRIC_MINISWHITE;
    return RN_OK;
}

/* GDAL's tag is a number as text. A libtiff that does not know the tag gives its length too. */
static void describe_gaps(const page *self, rn_raster *raster)
{
    const TIFFField *field = TIFFFindField(self->tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII);
    char number[64], *end;
    uint32_t length = sizeof number;
    const char *text = NULL;

    if (field && TIFFFieldPassCount(field))
        TIFFGetField(self->tiff, TIFFTAG_GDAL_NODATA, &length, &text);
    else if (field)
        TIFFGetField(self->tiff, TIFFTAG_GDAL_NODATA, &text);
    if (!text || length > sizeof number)
        return;
    snprintf(number, sizeof number, "%.*s", (int)length, text);
    raster->no_data = raster->kind == RN_FLOAT_VALUES && self->bits == 32 ? strtof(number, &end)
                                                                          : strtod(number, &end);
    raster->has_no_data = end > number;
}

/* Without data.stretch_range, values become what libtiff's own conversion makes of them: signs are
 * ignored, and 16-bit grey keeps its high byte, which is what this range rounds to. */
static void ignore_range(const page *self, rn_raster *raster)
{
    if (raster->kind == RN_FLOAT_VALUES || self->bits > 16)
        return;
    raster->kind = RN_UNSIGNED_VALUES;
    if (self->bits == 16 && self->photometric != PHOTOMETRIC_RGB) {
        raster->least = 127.5;
        raster->greatest = 127.5 + 255 * 256;
    }
}

/* All the values of a grey page that come before any alpha are its bands. */
static void describe_channels(const page *self, rn_raster *raster)
{
    uint16_t extras = 0, *kinds = NULL;

    TIFFGetField(self->tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    raster->channels = raster->colours = self->samples;
    for (int i = 0; i < extras && !raster->alpha; i++)
        if (kinds[i] == EXTRASAMPLE_ASSOCALPHA || kinds[i] == EXTRASAMPLE_UNASSALPHA) {
            raster->alpha =
                kinds[i] == EXTRASAMPLE_ASSOCALPHA ? RN_PREMULTIPLIED_ALPHA : RN_STRAIGHT_ALPHA;
            raster->colours = self->samples - extras + i;
        }
    if (self->photometric == PHOTOMETRIC_RGB && raster->colours > 3) {
        raster->colours = 3;
        raster->alpha = RN_NO_ALPHA;
    }
}

/* Some programs write levels up to 255 where they should run to 65535. */
static rn_status use_palette(page *self, palette *palette, rn_raster *raster)
{
    uint16_t **levels = palette->levels;

    if (self->bits > 16 || self->samples > 1 + (raster->alpha != RN_NO_ALPHA) ||
        !TIFFGetField(self->tiff, TIFFTAG_COLORMAP, &levels[0], &levels[1], &levels[2]))
        return rn_fail(self->picture->reader, "this kind of TIFF cannot be read: its palette does "
                                              "not suit its pixels");
    for (int i = 0; i < 1 << self->bits; i++)
        if ((levels[0][i] | levels[1][i] | levels[2][i]) > UINT8_MAX)
            palette->shift = 8;
    *raster = (rn_raster){.channels = self->samples + 2, .alpha = raster->alpha, .value_bytes = 1};
    return RN_OK;
}

/* Of 16 bits at most. Those that are not whole bytes are packed from the highest bit down. */
static uint16_t value_at(const uint8_t *row, size_t index, unsigned bits)
{
    const size_t first = index * bits, end = first + bits;
    uint32_t window = 0;
    uint16_t whole;

    if (bits == 16)
        return *(uint16_t *)memcpy(&whole, row + 2 * index, sizeof whole);
    for (size_t byte = first / 8; 8 * byte < end; byte++)
        window = window << 8 | row[byte];
    return (uint16_t)(window >> (-end % 8) & ((1u << bits) - 1));
}

static void copy_values(const page *self, const rn_raster *raster, stretch row)
{
    const size_t size = (size_t)raster->value_bytes, count = row.pixels * row.samples;
    const size_t step = row.samples == 1 ? size * (size_t)raster->channels : size;

    if (has_whole_bytes(self) && step == size) {
        memcpy(row.to, row.from, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++, row.to += step)
        if (has_whole_bytes(self))
            memcpy(row.to, row.from + i * size, size);
        else if (size == 1)
            *row.to = (uint8_t)value_at(row.from, i, self->bits);
        else
            *(uint16_t *)row.to = value_at(row.from, i, self->bits);
}

static void look_up_values(const page *self, const palette *palette, int plane, stretch row)
{
    for (size_t i = 0; i < row.pixels * row.samples; i++) {
        const uint16_t value = value_at(row.from, i, self->bits);
        uint8_t *pixel = row.to - plane + i / row.samples * (self->samples + 2u);

        if (plane || i % row.samples)
            pixel[3] = (uint8_t)(value * UINT8_MAX / ((1 << self->bits) - 1));
        else
            for (int c = 0; c < 3; c++)
                pixel[c] = (uint8_t)(palette->levels[c][value] >> palette->shift);
    }
}

static uint32_t smaller(uint32_t one, uint32_t other)
{
    return one < other ? one : other;
}

static rn_status read_block(page *self, const rn_raster *raster, const palette *palette,
                            uint16_t plane, uint32_t top, uint32_t left)
{
    TIFF *tiff = self->tiff;
    const bool tiled = TIFFIsTiled(tiff);
    const uint16_t in_page = self->stack.bands ? 0 : plane;
    const uint32_t block =
        tiled ? TIFFComputeTile(tiff, left, top, 0, in_page) : TIFFComputeStrip(tiff, top, in_page);
    const uint32_t rows = smaller(self->block_height, self->height - top);
    const size_t samples = self->planar == PLANARCONFIG_SEPARATE ? 1 : self->samples;
    const size_t row_bytes = (self->block_width * samples * self->bits + 7) / 8;
    const tmsize_t size = (tmsize_t)((tiled ? self->block_height : rows) * row_bytes);
    int is_unlisted = 0;

    /* A sparse file leaves out the blocks that are all zero. */
    if (!TIFFGetStrileByteCountWithErr(tiff, block, &is_unlisted) && !is_unlisted &&
        !TIFFGetStrileOffset(tiff, block))
        memset(raster->scratch, 0, (size_t)size);
    else if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, block, raster->scratch,
                                                                  size) != size)
        return refuse_damaged_tiff(self);
    for (size_t y = 0; y < rows; y++) {
        const size_t first = ((top + y) * self->width + left) * (size_t)raster->channels + plane;
        const stretch row = {(uint8_t *)raster->scratch + y * row_bytes,
                             smaller(self->block_width, self->width - left), samples,
                             (uint8_t *)raster->data + first * (size_t)raster->value_bytes};

        if (palette->levels[0])
            look_up_values(self, palette, plane, row);
        else
            copy_values(self, raster, row);
    }
    return RN_OK;
}

static rn_status read_plane(page *self, const rn_raster *raster, const palette *palette,
                            uint16_t plane)
{
    if (self->stack.bands)
        RN_TRY(turn_to_band(self, plane));
    for (uint32_t top = 0; top < self->height; top += self->block_height)
        for (uint32_t left = 0; left < self->width; left += self->block_width)
            RN_TRY(read_block(self, raster, palette, plane, top, left));
    return RN_OK;
}

rn_status read_stored_values(page *self)
{
    const uint16_t planes = self->planar == PLANARCONFIG_SEPARATE ? self->samples : 1;
    rn_raster raster = {0};
    palette palette = {0};

    RN_TRY(describe_values(self, &raster));
    describe_channels(self, &raster);
    describe_gaps(self, &raster);
    if (!self->picture->sample->decoding->stretch_range)
        ignore_range(self, &raster);
    if (self->stack.bands) /* a channel's palette only tints it for display */
        raster.channels = raster.colours = self->stack.bands;
    else if (self->photometric == PHOTOMETRIC_PALETTE)
        RN_TRY(use_palette(self, &palette, &raster));
    raster.height = self->height;
    raster.width = self->width;
    raster.scratch_bytes =
        (uint64_t)self->block_height *
        (((uint64_t)self->block_width * (self->samples / planes) * self->bits + 7) / 8);
    RN_TRY(make_raster(self->picture, &raster));
    for (int plane = 0; plane < (self->stack.bands ? self->stack.bands : planes); plane++)
        RN_TRY(read_plane(self, &raster, &palette, (uint16_t)plane));
    return RN_OK;
}
