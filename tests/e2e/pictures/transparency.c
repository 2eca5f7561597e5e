/* Pictures with alpha are laid on a background. */
#include "seen.h"

#include <png.h>
#include <stdio.h>

SUITE(transparency);

static const uint8_t white[] = {255, 255, 255};

static picture laid_on(picture clear, const uint8_t *ground)
{
    const picture flat = blank_picture(clear.height, clear.width, 3);

    for (int i = 0; i < clear.height * clear.width; i++)
        for (int c = 0; c < 3; c++) {
            const uint8_t *from = pixel(clear, 0, i);
            const double alpha = from[clear.channels - 1] / 255.0;

            pixel(flat, 0, i)[c] = (uint8_t)lround(from[clear.channels == 4 ? c : 0] * alpha +
                                                   ground[c] * (1 - alpha));
        }
    return flat;
}

Test(transparency, every_format_is_laid_on_white_or_on_the_colour_given)
{
    const char *const files[] = {"2.png", "4.png", "4.bmp", "4.tif", "4.webp"};

    for (size_t i = 0; i < COUNT(files); i++) {
        const picture clear = noise_picture(9, 7, files[i][0] - '0', (int)i);

        write_picture(files[i], clear);
        expect_decoded(files[i], laid_on(clear, white), 0, "");
        expect_decoded(files[i], laid_on(clear, (uint8_t[]){200, 0, 90}), 0,
                       "data.background=200,0,90");
        expect_decoded(files[i], clear, 0, "data.blend_alpha=no");
    }
    fails(2, "data.background needs a grey level, or red, green and blue",
          "runner train tiny.ini " PLAIN "data.background=1,2");
}

/* Two strokes on a ground that has the first one's colour, and is clear. */
static picture strokes(uint8_t first, uint8_t second)
{
    const picture drawing = blank_picture(5, 5, 2);

    for (int i = 0; i < 25; i++)
        memcpy(pixel(drawing, 0, i), (uint8_t[]){i % 5 == 3 ? second : first, i % 5 % 2 * 255}, 2);
    return drawing;
}

Test(transparency, strokes_of_any_shade_stay_visible)
{
    const uint8_t cases[][3] = {{0, 0, 255}, {128, 0, 255}, {255, 255, 0}, {0, 255, 128}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        const picture drawing = strokes(cases[i][0], cases[i][1]);
        const uint8_t ground = cases[i][2];

        write_picture("drawing.png", drawing);
        expect_decoded("drawing.png", laid_on(drawing, (uint8_t[]){ground, ground, ground}), 0, "");
    }
}

/* Two pixels, of which the first is clear by its index or by its colour. */
static void write_keyed_png(const char *path, int type)
{
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    FILE *file = fopen(path, "w");

    png_init_io(png, file);
    png_set_IHDR(png, info, 2, 1, 8, type, 0, 0, 0);
    if (type == PNG_COLOR_TYPE_PALETTE)
        png_set_PLTE(png, info, (png_color[]){{0, 0, 0}, {1, 1, 1}}, 2);
    png_set_tRNS(png, info, (png_byte[]){0}, 1, &(png_color_16){0});
    png_write_info(png, info);
    png_write_row(png,
                  type == PNG_COLOR_TYPE_RGB ? (png_byte[]){0, 0, 0, 1, 1, 1} : (png_byte[]){0, 1});
    png_write_end(png, info);
    png_destroy_write_struct(&png, &info);
    fclose(file);
}

Test(transparency, a_palette_or_a_colour_key_may_be_clear)
{
    const int types[] = {PNG_COLOR_TYPE_PALETTE, PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_RGB};

    for (size_t i = 0; i < COUNT(types); i++) {
        write_keyed_png("keyed.png", types[i]);
        expect_decoded("keyed.png", (picture){1, 2, 1, (uint8_t[]){255, 1}}, 0, "");
    }
}

Test(transparency, predict_uses_the_background_that_the_model_records)
{
    write_picture("set/a/x.png", blank_picture(2, 2, 4));
    batch_of("data.size=1 data.background=7,8,9 run.dir=run");
    succeeds("rm batch.f32; runner predict run/last.safetensors set hook.dump.enabled=yes");
    assert_values(read_floats("batch.f32"), VALUES(7, 8, 9));
}
