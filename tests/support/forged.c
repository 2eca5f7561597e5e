#include "forged.h"

#include <arpa/inet.h>
#include <png.h>

#ifdef HAVE_TIFF
#include <tiffio.h>
#endif

static void claim_png(const char *path, int height, int width)
{
    FILE *file = fopen(path, "w");
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    const uint32_t header[] = {htonl(width), htonl(height), 8 | PNG_COLOR_TYPE_RGB << 8, 0};

    png_init_io(png, file);
    png_write_sig(png);
    png_write_chunk(png, (png_const_bytep) "IHDR", (png_const_bytep)header, 13);
    png_write_chunk(png, (png_const_bytep) "IDAT", NULL, 0);
    png_destroy_write_struct(&png, NULL);
    fclose(file);
}

void claim_tiff(const char *path, int height, int width, int tile)
{
#ifdef HAVE_TIFF
    TIFF *tiff = TIFFOpen(path, "w");

    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    if (tile) {
        TIFFSetField(tiff, TIFFTAG_TILEWIDTH, tile);
        TIFFSetField(tiff, TIFFTAG_TILELENGTH, tile);
    }
    (tile ? TIFFWriteRawTile : TIFFWriteRawStrip)(tiff, 0, (char[8]){0}, 8);
    TIFFClose(tiff);
#else
    (void)path, (void)height, (void)width, (void)tile;
    need_feature("tiff");
#endif
}

void patch(const char *path, const char *mark, int offset, const void *bytes, size_t count)
{
    size_t size;
    char *file = read_bytes(path, &size), *found = memmem(file, size, mark, strlen(mark));

    cr_assert(found);
    memcpy(found + offset, bytes, count);
    write_bytes(path, file, size);
}

void claim(const char *format, int height, int width)
{
    const char *path = text("set/a/x.%s", format);

    succeeds("rm -rf set");
    write_picture(path, noise_picture(8, 8, 3, 1));
    if (strcmp(format, "png") == 0)
        claim_png(path, height, width);
    else if (strcmp(format, "tif") == 0)
        claim_tiff(path, height, width, 0);
    else if (strcmp(format, "jpg") == 0)
        patch(path, "\xff\xc0", 5, (uint16_t[]){htons(height), htons(width)}, 4);
    else if (strcmp(format, "webp") == 0)
        patch(path, "VP8L", 9, &(int32_t){(height - 1) << 14 | (width - 1)}, 4);
    else
        patch(path, "BM", 18, (int32_t[]){width, height}, 8);
}

void insert(const char *path, size_t offset, const void *part, size_t part_size, long count)
{
    size_t size;
    const char *old = read_bytes(path, &size);
    FILE *file = fopen(path, "w");

    fwrite(old, 1, offset, file);
    while (count--)
        fwrite(part, 1, part_size, file);
    fwrite(old + offset, 1, size - offset, file);
    fclose(file);
}

char *inflating_text(size_t *size)
{
    enum { SIGNATURE_AND_HEADER = 33, LENGTH = 7000000 };
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    FILE *file = fopen("text.png", "w");

    png_init_io(png, file);
    png_set_IHDR(png, info, 1, 1, 8, PNG_COLOR_TYPE_GRAY, 0, 0, 0);
    png_set_text(png, info,
                 &(png_text){.compression = PNG_TEXT_COMPRESSION_zTXt,
                             .key = "note",
                             .text = memset(lasting(LENGTH), 'a', LENGTH)},
                 1);
    png_write_info(png, info);
    png_destroy_write_struct(&png, &info);
    fclose(file);
    char *chunk = read_bytes("text.png", size) + SIGNATURE_AND_HEADER;

    *size -= SIGNATURE_AND_HEADER;
    return chunk;
}
