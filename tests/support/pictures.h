/* Small picture files, made with the formats' own libraries. */
#ifndef TESTS_PICTURES_H
#define TESTS_PICTURES_H

#include "support.h"

typedef struct picture {
    int height, width, channels;
    uint8_t *bytes;
} picture;

picture blank_picture(int height, int width, int channels);
picture plain_picture(int height, int width, uint8_t red, uint8_t green, uint8_t blue);
picture noise_picture(int height, int width, int channels, int seed);
uint8_t *pixel(picture, int y, int x);

/* The format follows the extension: png, bmp, jpg, tif or webp. Folders are made as needed.
 * A JPEG with four channels is CMYK; in the other formats the fourth is alpha. */
void write_picture(const char *path, picture);
/* For jpg and tif. */
void write_oriented(const char *path, picture, int orientation);
void write_palette_png(const char *path, picture indices, const uint8_t *rgb, int colours);
void write_16_bit_png(const char *path, int width, const uint16_t *row);
void write_16_bit_rows(const char *path, int height, int width, const uint16_t *values);

/* FOLDER/CLASS/N.png, where each class is noise tinted its own way. */
void write_photos(const char *folder, const char *classes, int each, int seed);

#endif
