/* The first page of a TIFF file that is not a thumbnail, or the pages that are its channels. */
#include "tiff.h"

#include <errno.h>
#include <string.h>

enum { MAX_THUMBNAILS = 16 };

rn_status refuse_damaged_tiff(page *self)
{
    return errno == ENOMEM
               ? rn_out_of_memory(self->picture->reader)
               : rn_fail(self->picture->reader, "truncated or damaged TIFF: %s", self->message);
}

static bool is_thumbnail(TIFF *tiff)
{
    uint32_t kind = 0;

    return TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind) && kind & FILETYPE_REDUCEDIMAGE;
}

/* Cameras put a preview first, and what the sensor saw in a folder of tags under it. */
static bool is_raw_photo(const page *self)
{
    uint16_t count;
    void *values;

    return TIFFGetField(self->tiff, TIFFTAG_DNGVERSION, &values) ||
           (is_thumbnail(self->tiff) &&
            TIFFGetField(self->tiff, TIFFTAG_SUBIFD, &count, &values)) ||
           (self->picture->size > 10 && memcmp(self->picture->file + 8, "CR\2", 3) == 0);
}

static rn_status find_page(page *self)
{
    if (!self->picture->sample->decoding->refuse_raw)
        return RN_OK;
    if (is_raw_photo(self))
        return rn_fail(self->picture->reader,
                       "a raw camera file, whose first picture is a thumbnail; develop it into a "
                       "JPEG or a TIFF");
    for (int i = 0; i < MAX_THUMBNAILS && is_thumbnail(self->tiff); i++)
        if (!TIFFReadDirectory(self->tiff))
            break;
    /* A level that was cut out of a pyramid may still be marked as reduced. */
    if (is_thumbnail(self->tiff) && !TIFFSetDirectory(self->tiff, 0))
        return refuse_damaged_tiff(self);
    return RN_OK;
}

static void read_tags(page *self)
{
    TIFF *tiff = self->tiff;
    uint16_t orientation = ORIENTATION_TOPLEFT;

    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &self->height);
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &self->width);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &self->bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &self->samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &self->format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &self->planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &self->compression);
    if (!TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &self->photometric))
        self->photometric = self->samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
    self->picture->sample->orientation = orientation;
    self->block_width = self->width;
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &self->block_height);
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &self->block_width);
        return;
    }
    TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &self->block_height);
    if (self->block_height > self->height)
        self->block_height = self->height;
}

rn_status turn_to_band(page *self, uint16_t band)
{
    const page before = *self;

    if (!TIFFSetDirectory(self->tiff, self->stack.pages[band]))
        return rn_fail(self->picture->reader,
                       "truncated or damaged TIFF: channel %d of %d has no page", band + 1,
                       self->stack.bands);
    read_tags(self);
    if (self->height != before.height || self->width != before.width ||
        self->block_height != before.block_height || self->block_width != before.block_width ||
        self->bits != before.bits || self->samples != before.samples ||
        self->format != before.format)
        return rn_fail(self->picture->reader,
                       "the pages of its channels differ in size or type; with "
                       "data.page_bands = no, only the first is read");
    return RN_OK;
}

/* Masks and the levels of a pyramid do not count, and the latter are not always marked. */
static bool has_another_picture(const page *self)
{
    for (int i = 0;
         i < MAX_THUMBNAILS && !TIFFLastDirectory(self->tiff) && TIFFReadDirectory(self->tiff);
         i++) {
        uint32_t kind = 0, height = 0, width = 0;

        TIFFGetField(self->tiff, TIFFTAG_SUBFILETYPE, &kind);
        TIFFGetField(self->tiff, TIFFTAG_IMAGELENGTH, &height);
        TIFFGetField(self->tiff, TIFFTAG_IMAGEWIDTH, &width);
        if (!(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) &&
            (uint64_t)height * width > (uint64_t)self->height * self->width / 2)
            return true;
    }
    return false;
}

/* Inks, Lab and the like, which libtiff turns into RGB. */
static rn_status read_converted(page *self)
{
    rn_raster raster = {.height = self->height,
                        .width = self->width,
                        .channels = 3,
                        .library_bytes = (uint64_t)self->block_height * self->block_width *
                                         self->samples * self->bits / 8,
                        .scratch_bytes = (uint64_t)self->height * self->width * sizeof(uint32_t)};

    if (!TIFFRGBAImageOK(self->tiff, self->message))
        return rn_fail(self->picture->reader, "this kind of TIFF cannot be read: %s",
                       self->message);
    RN_TRY(make_raster(self->picture, &raster));
    uint32_t *packed = raster.scratch;
    uint8_t *rgb = raster.data;

    /* Asking for the file's own orientation gives the rows as stored. */
    if (!TIFFReadRGBAImageOriented(self->tiff, self->width, self->height, packed,
                                   (int)self->picture->sample->orientation, 1))
        return refuse_damaged_tiff(self);
    for (int64_t i = 0; i < raster.height * raster.width; i++) {
        *rgb++ = TIFFGetR(packed[i]);
        *rgb++ = TIFFGetG(packed[i]);
        *rgb++ = TIFFGetB(packed[i]);
    }
    return RN_OK;
}

static rn_status read_page(page *self)
{
    picture *picture = self->picture;

    RN_TRY(find_page(self));
    read_tags(self);
    RN_TRY(rn_check_size(picture->reader, picture->sample, self->height, self->width));
    /* A tile is decoded whole, however little of it the picture uses. */
    RN_TRY(rn_check_size(picture->reader, picture->sample, self->block_height, self->block_width));
    if (self->photometric == PHOTOMETRIC_YCBCR && self->compression == COMPRESSION_JPEG &&
        self->planar == PLANARCONFIG_CONTIG &&
        TIFFSetField(self->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        self->photometric = PHOTOMETRIC_RGB;
    if (picture->sample->decoding->page_bands && self->photometric <= PHOTOMETRIC_PALETTE)
        RN_TRY(find_stack(self));
    RN_TRY(self->photometric <= PHOTOMETRIC_PALETTE ? read_stored_values(self)
                                                    : read_converted(self));
    if (self->stack.bands ? self->stack.has_more : has_another_picture(self))
        picture->sample->notice = RN_FIRST_ONLY;
    return RN_OK;
}

rn_status decode_tiff(picture *picture)
{
    page self = {.picture = picture, .message = "it cannot be opened"};

    errno = 0;
    return with_open_tiff(&self, read_page);
}
