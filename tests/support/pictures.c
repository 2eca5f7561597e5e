#include "pictures.h"

#include <runner/random.h>

#include <stdio.h>

#include <jpeglib.h>
#include <png.h>
#include <stb/stb_image_write.h>
#include <sys/stat.h>

#ifdef HAVE_TIFF
#include <tiffio.h>
#endif
#ifdef HAVE_WEBP
#include <webp/encode.h>
#endif

picture blank_picture(int height, int width, int channels)
{
    return (picture){height, width, channels, lasting((size_t)height * width * channels)};
}

uint8_t *pixel(picture image, int y, int x)
{
    return image.bytes + ((size_t)y * image.width + x) * image.channels;
}

picture plain_picture(int height, int width, uint8_t red, uint8_t green, uint8_t blue)
{
    const picture image = blank_picture(height, width, 3);

    for (int i = 0; i < height * width; i++)
        memcpy(pixel(image, 0, i), (uint8_t[]){red, green, blue}, 3);
    return image;
}

picture noise_picture(int height, int width, int channels, int seed)
{
    const picture image = blank_picture(height, width, channels);
    rn_random random = rn_random_for(seed, "picture", 0, 0);

    for (int i = 0; i < height * width * channels; i++)
        image.bytes[i] = (uint8_t)(1 + rn_below(&random, 255));
    return image;
}

static void make_parents(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(text("%.*s", (int)(slash - path), path), 0777);
}

static void write_jpeg(const char *path, picture image, int orientation)
{
    const uint8_t exif[] = {'E', 'x',  'i', 'f', 0, 0, 'M', 'M', 0, 42,          0, 0, 0, 8, 0, 1,
                            1,   0x12, 0,   3,   0, 0, 0,   1,   0, orientation, 0, 0, 0, 0, 0, 0};
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    FILE *file = fopen(path, "w");

    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_height = image.height;
    jpeg.image_width = image.width;
    jpeg.input_components = image.channels;
    jpeg.in_color_space = image.channels == 1   ? JCS_GRAYSCALE
                          : image.channels == 3 ? JCS_RGB
                                                : JCS_CMYK;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1, exif, sizeof exif);
    for (int y = 0; y < image.height; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){pixel(image, y, 0)}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    fclose(file);
}

#ifdef HAVE_TIFF
static void write_tiff(const char *path, picture image, int orientation)
{
    TIFF *tiff = TIFFOpen(path, "w");

    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, image.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, image.height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, image.channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                 image.channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_ORIENTATION, orientation);
    if (image.channels == 4)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA});
    for (int y = 0; y < image.height; y++)
        TIFFWriteScanline(tiff, pixel(image, y, 0), y, 0);
    TIFFClose(tiff);
}
#else
#define write_tiff(...) need_feature("tiff")
#endif

#ifdef HAVE_WEBP
static void write_webp(const char *path, picture image)
{
    uint8_t *bytes;
    const size_t size = (image.channels == 4 ? WebPEncodeLosslessRGBA : WebPEncodeLosslessRGB)(
        image.bytes, image.width, image.height, image.width * image.channels, &bytes);

    write_bytes(path, bytes, size);
    WebPFree(bytes);
}
#else
#define write_webp(...) need_feature("webp")
#endif

void write_oriented(const char *path, picture image, int orientation)
{
    make_parents(path);
    if (strstr(path, ".tif"))
        write_tiff(path, image, orientation);
    else
        write_jpeg(path, image, orientation);
}

void write_picture(const char *path, picture image)
{
    make_parents(path);
    if (strstr(path, ".bmp"))
        need_feature("bmp");
    if (strstr(path, ".png"))
        cr_assert(stbi_write_png(path, image.width, image.height, image.channels, image.bytes, 0));
    else if (strstr(path, ".bmp"))
        cr_assert(stbi_write_bmp(path, image.width, image.height, image.channels, image.bytes));
    else if (strstr(path, ".webp"))
        write_webp(path, image);
    else
        write_oriented(path, image, 1);
}

void write_palette_png(const char *path, picture indices, const uint8_t *rgb, int colours)
{
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = indices.width,
                     .height = indices.height,
                     .format = PNG_FORMAT_RGB_COLORMAP,
                     .colormap_entries = colours};

    make_parents(path);
    cr_assert(png_image_write_to_file(&png, path, 0, indices.bytes, 0, rgb));
}

void write_16_bit_rows(const char *path, int height, int width, const uint16_t *values)
{
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = width,
                     .height = height,
                     .format = PNG_FORMAT_LINEAR_Y};

    make_parents(path);
    cr_assert(png_image_write_to_file(&png, path, 0, values, 0, NULL));
}

void write_16_bit_png(const char *path, int width, const uint16_t *row)
{
    write_16_bit_rows(path, 1, width, row);
}

void write_photos(const char *folder, const char *classes, int each, int seed)
{
    for (const char *name = classes; *name; name++)
        for (int i = 0; i < each; i++) {
            const picture image =
                noise_picture(10 + i % 3, 14 - i % 5, 3, seed * 100000 + *name * 500 + i);

            for (int at = 0; at < image.height * image.width; at++)
                pixel(image, 0, at)[*name % 3] /= 3;
            write_picture(text("%s/%c/%d.png", folder, *name, i), image);
        }
}
