/* The first page of a TIFF file. */
#include "formats.h"

#include <stdio.h>
#include <stdlib.h>
#include <tiffio.h>

static tmsize_t on_read(thandle_t stream, void *bytes, tmsize_t count)
{
    return (tmsize_t)fread(bytes, 1, (size_t)count, stream);
}

static toff_t on_seek(thandle_t stream, toff_t offset, int whence)
{
    return (toff_t)(fseeko(stream, (off_t)offset, whence) == 0 ? ftello(stream) : -1);
}

static toff_t on_size(thandle_t stream)
{
    const toff_t here = on_seek(stream, 0, SEEK_CUR), end = on_seek(stream, 0, SEEK_END);

    on_seek(stream, here, SEEK_SET);
    return end;
}

static int on_close(thandle_t stream)
{
    (void)stream;
    return 0;
}

enum { MESSAGE_SIZE = 1024 };

/* Warnings come here too, with no buffer. Returning 1 keeps libtiff from printing. */
__attribute__((format(printf, 4, 0))) static int
on_message(TIFF *tiff, void *buffer, const char *module, const char *format, va_list arguments)
{
    (void)tiff, (void)module;
    if (buffer)
        vsnprintf(buffer, MESSAGE_SIZE, format, arguments);
    return 1;
}

/* libtiff multiplies colours by a straight alpha, unless it is told that this has been done. */
static void ignore_alpha(TIFF *tiff)
{
    uint16_t count, *kinds, associated = EXTRASAMPLE_ASSOCALPHA;

    if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) && count == 1)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &associated);
}

static rn_status read_picture(picture *self, TIFF *tiff, char *message)
{
    uint32_t width = 0, height = 0, tile_width, tile_height;
    uint16_t bits = 8, orientation = ORIENTATION_TOPLEFT;

    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    TIFFGetField(tiff, TIFFTAG_BITSPERSAMPLE, &bits);
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
    if (!TIFFRGBAImageOK(tiff, message))
        return rn_fail(self->reader, "this kind of TIFF cannot be read: %s", message);
    /* A tile is decoded whole, however little of it the picture uses. */
    if (TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &tile_width) &&
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &tile_height) &&
        (tile_width > width || tile_height > height))
        RN_TRY(make_room(self, tile_height, tile_width, 1));
    RN_TRY(make_room(self, height, width, 3));
    const size_t count = (size_t)width * height;
    uint32_t *packed = malloc(count * sizeof *packed);
    uint8_t *rgb = self->sample->pixels.data;

    if (!packed)
        return out_of_memory(self);
    ignore_alpha(tiff);
    /* Asking for the file's own orientation gives the rows as stored; libtiff cannot transpose. */
    const bool whole = TIFFReadRGBAImageOriented(tiff, width, height, packed, orientation, 1);

    for (size_t i = 0; whole && i < count; i++) {
        *rgb++ = TIFFGetR(packed[i]);
        *rgb++ = TIFFGetG(packed[i]);
        *rgb++ = TIFFGetB(packed[i]);
    }
    free(packed);
    self->orientation = orientation;
    self->sample->notice = bits == 16 ? depth_notice : NULL;
    return whole ? RN_OK : rn_fail(self->reader, "truncated or damaged TIFF: %s", message);
}

rn_status decode_tiff(picture *self)
{
    char message[MESSAGE_SIZE] = "out of memory";
    FILE *stream = fmemopen((void *)self->file, self->size, "r");
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    TIFF *tiff = NULL;

    if (stream && options) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, on_message, message);
        TIFFOpenOptionsSetWarningHandlerExtR(options, on_message, NULL);
        tiff = TIFFClientOpenExt("", "rm", stream, on_read, on_read, on_seek, on_close, on_size,
                                 NULL, NULL, options);
    }
    const rn_status status = tiff ? read_picture(self, tiff, message)
                                  : rn_fail(self->reader, "truncated or damaged TIFF: %s", message);

    if (tiff)
        TIFFClose(tiff);
    if (stream)
        fclose(stream);
    TIFFOpenOptionsFree(options);
    return status;
}
