#include "formats.h"

/* A file starts with its signature, in which '?' is any byte. */
static const struct format {
    const char *signature;
    size_t length;
    rn_status (*decode)(picture *);
} formats[] = {
    {"\xff\xd8\xff", 3, decode_jpeg},  {"\x89PNG\r\n\x1a\n", 8, decode_png},
    {"II*\0", 4, decode_tiff},         {"MM\0*", 4, decode_tiff},
    {"II+\0", 4, decode_tiff},         {"MM\0+", 4, decode_tiff},
    {"RIFF????WEBP", 12, decode_webp}, {"BM?????????????\0\0\0", 18, decode_bmp},
};

static const struct format *format_of(const uint8_t *start, uint64_t size)
{
    for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
        const uint8_t *signature = (const uint8_t *)formats[i].signature;
        size_t matched = 0;

        while (matched < formats[i].length && matched < size &&
               (signature[matched] == '?' || signature[matched] == start[matched]))
            matched++;
        if (matched == formats[i].length)
            return &formats[i];
    }
    return NULL;
}

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    return format_of(start, size) != NULL;
}

static rn_status decode(rn_reader *reader, const uint8_t *file, uint64_t size, rn_sample *sample)
{
    const struct format *format = format_of(file, size);
    picture picture = {reader, file, size, sample};

    if (!format)
        return rn_fail(reader, "not a picture in any known format");
    return format->decode(&picture);
}

RN_READER(image, 0, .summary = "JPEG, PNG, TIFF, WebP and BMP pictures.",
          .extensions = "jpg, jpeg, jpe, jfif, png, tif, tiff, webp, bmp", .accepts = accepts,
          .decode = decode);
