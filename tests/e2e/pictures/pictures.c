/* Decoding and transforms, as the model sees them. */
#include "seen.h"

#include <stdlib.h>

SUITE(pictures);

Test(pictures, lossless_formats_decode_exactly)
{
    const char *const files[] = {"1.png", "3.png", "3.bmp", "1.tif", "3.tif", "3.webp"};

    for (size_t i = 0; i < COUNT(files); i++) {
        const picture image = noise_picture(5, 7, files[i][0] - '0', (int)i);

        write_picture(files[i], image);
        expect_decoded(files[i], image, 0, "");
    }
}

Test(pictures, the_content_decides_the_format)
{
    const picture image = noise_picture(4, 4, 3, 0);

    write_picture("real.png", image);
    succeeds("cp real.png wrong.JPG; cp real.png bare");
    expect_decoded("wrong.JPG", image, 0, "");
    expect_decoded("bare", image, 0, "");
}

Test(pictures, palette_cmyk_and_16_bits)
{
    const picture orange = plain_picture(8, 8, 200, 100, 0), inks = blank_picture(8, 8, 4);
    const picture ramp = blank_picture(1, 256, 1);
    uint16_t deep[256];

    write_palette_png("palette.png", blank_picture(8, 8, 1), (uint8_t[]){200, 100, 0, 1, 2, 3}, 2);
    expect_decoded("palette.png", orange, 0, "");
    for (int i = 0; i < 64; i++)
        memcpy(pixel(inks, 0, i), (uint8_t[]){255, 128, 0, 200}, 4);
    write_picture("cmyk.jpg", inks);
    expect_decoded("cmyk.jpg", orange, 1, "");
    for (int i = 0; i < 256; i++)
        deep[i] = 257 * (ramp.bytes[i] = (uint8_t)i);
    write_16_bit_png("deep.png", 256, deep);
    expect_decoded("deep.png", ramp, 0, "");
    assert_has(read_file(".err"), "0 is black and 65535 is white");
}

Test(pictures, all_eight_orientations_come_upright)
{
    /* Where the stored first row and first column belong, as EXIF defines it. */
    const char *sides[] = {"", "TL", "TR", "BR", "BL", "LT", "RT", "RB", "LB"};
    const picture upright = noise_picture(3, 5, 1, 0);

    for (int orientation = 1; orientation <= 8; orientation++) {
        const char *side = sides[orientation];
        const picture stored = orientation > 4 ? blank_picture(5, 3, 1) : blank_picture(3, 5, 1);

        for (int row = 0; row < stored.height; row++)
            for (int column = 0; column < stored.width; column++) {
                const int y = orientation > 4 ? column : row, x = orientation > 4 ? row : column;

                *pixel(stored, row, column) =
                    *pixel(upright, strchr(side, 'B') ? 2 - y : y, strchr(side, 'R') ? 4 - x : x);
            }
        write_oriented("turned.jpg", stored, orientation);
        write_oriented("turned.tif", stored, orientation);
        expect_decoded("turned.jpg", upright, 1, "");
        expect_decoded("turned.tif", upright, 0, "");
    }
}

Test(pictures, red_reaches_the_first_channel_normalised_once)
{
    write_picture("set/a/red.png", plain_picture(3, 3, 255, 0, 0));
    const floats seen = batch_of("data.size=1 data.mean= data.std=");

    assert_near(seen.values[0], (255 - 123.675) / 58.395, 1e-6);
    assert_near(seen.values[2], -103.53 / 57.375, 1e-6);
    assert_near(batch_of("data.size=1 data.channels=1").values[0], 76, 0);
    succeeds("runner train tiny.ini " PLAIN "data.size=1 data.mean= data.std= "
             "hook.gpu_normalize.enabled=yes hook.tap.enabled=yes");
    assert_near(number_after(read_file(".err"), "tap.input.sum="),
                seen.values[0] - seen.values[1] - seen.values[2], 1e-6);
}

Test(pictures, damaged_files_are_named_with_the_reason)
{
    const char *formats[][2] = {
        {"png", "PNG"}, {"jpg", "JPEG"}, {"bmp", "BMP"}, {"tif", "TIFF"}, {"webp", "WebP"}};

    for (size_t i = 0; i < COUNT(formats); i++) {
        const char *path = text("set/a/x.%s", formats[i][0]);

        write_picture(path, noise_picture(40, 50, 3, 0));
        fails(1, text("%s: 50 x 40 pixels is past data.max_pixels = 1999", path),
              "runner train tiny.ini " PLAIN "data.max_pixels=1999");
        fails(1, text("%s: truncated or damaged %s", path, formats[i][1]),
              "truncate -s 2000 %s; runner train tiny.ini " PLAIN, path);
        succeeds("rm %s", path);
    }
    fails(1, "x.png: the file is empty", ": >set/a/x.png; runner train tiny.ini " PLAIN);
    fails(1, "x.png: not a picture", "echo hello >set/a/x.png; runner train tiny.ini " PLAIN);
}

Test(pictures, crop_pad_and_stretch)
{
    const picture wide = {2, 4, 1, (uint8_t[]){10, 80, 150, 220, 10, 80, 150, 220}};

    write_picture("set/a/x.png", wide);
    assert_values(batch_of("data.channels=1 data.size=2"), VALUES(80, 150, 80, 150));
    assert_values(batch_of("data.channels=1 data.size=1x2 data.resize=stretch"), VALUES(60, 170));
    assert_values(batch_of("data.channels=1 data.size=3x2 data.resize=pad"),
                  VALUES(0, 0, 60, 170, 0, 0));
    assert_values(batch_of("data.channels=1 data.size=1 data.crop_ratio=0.5"), VALUES(80));
    /* As Pillow gives them. */
    assert_values(batch_of("data.channels=1 data.size=1x7 data.resize=stretch"),
                  VALUES(10, 35, 75, 115, 155, 195, 220));
    assert_values(
        batch_of("data.channels=1 data.size=1x7 data.resize=stretch data.interpolation=bicubic"),
        VALUES(4, 28, 75, 115, 155, 202, 226));
}

Test(pictures, pad_keeps_a_cue_at_the_edge_that_crop_loses)
{
    for (int i = 0; i < 40; i++) {
        const picture image = noise_picture(8, 32, 1, i / 2);

        for (int at = 0; at < 8 * 4; at++)
            *pixel(image, at / 4, at % 4) = i % 2 ? 255 : 0;
        write_picture(text("%s/%d/%d.png", i < 28 ? "train" : "val", i % 2, i), image);
    }
    const char *job =
        "runner train tiny.ini data.train=train data.val=val data.size=8 train.epochs=12 "
        "hook.evaluation.interval=0";

    assert_near(number_after(succeeds("%s data.resize=pad", job).err, "top1: "), 1, 0);
    assert_near(number_after(succeeds("%s data.resize=crop", job).err, "top1: "), 0.5, 0);
}

enum { COPIES = 200, SIDE = 16, AREA = SIDE * SIDE };

/* Many augmentations of one picture, whose grey level says where each pixel came from. */
static const float *augmented(const char *options)
{
    const picture grid = blank_picture(SIDE, SIDE, 1);

    for (int i = 0; i < AREA; i++)
        grid.bytes[i] = (uint8_t)i;
    for (int i = 0; i < COPIES; i++)
        write_picture(text("set/a/%d.png", i), grid);
    return batch_of(text("data.size=16 data.channels=1 %s", options)).values;
}

Test(pictures, flips_and_padded_crops)
{
    const float *image = augmented("data.flip=yes");
    int flipped = 0, shifts[5][5] = {{0}};

    for (int i = 0; i < COPIES; i++, image += AREA) {
        flipped += image[0] == 15;
        for (int at = 0; at < AREA; at++)
            cr_assert(image[at] == (image[0] == 15 ? at ^ 15 : at));
    }
    assert_near(flipped, 0.5 * COPIES, 25);
    image = augmented("data.pad=2");
    for (int i = 0; i < COPIES; i++, image += AREA) {
        const int down = (int)image[8 * SIDE + 8] / SIDE - 8,
                  right = (int)image[8 * SIDE + 8] % SIDE - 8;

        cr_assert(abs(down) <= 2 && abs(right) <= 2);
        shifts[down + 2][right + 2]++;
        for (int at = 0; at < AREA; at++) {
            const int y = at / SIDE + down, x = at % SIDE + right;

            cr_assert(image[at] == (y < 0 || y >= SIDE || x < 0 || x >= SIDE ? 0 : y * SIDE + x));
        }
    }
    cr_assert(shifts[0][0] && shifts[4][4] && shifts[0][4] && shifts[2][2]);
}

Test(pictures, random_resized_crops_keep_to_their_area_and_aspect)
{
    const float *image = augmented("data.crop_scale=0.2,0.5 data.crop_aspect=0.5,1");
    double mean_area = 0, mean_left = 0;

    for (int i = 0; i < COPIES; i++, image += AREA) {
        const int first = (int)image[0], last = (int)image[AREA - 1];
        const double height = 1 + (last >> 4) - (first >> 4),
                     width = 1 + last % SIDE - first % SIDE;

        cr_assert(height * width > 0.15 * AREA && height * width < 0.57 * AREA);
        cr_assert(width / height > 0.42 && width / height < 1.15);
        mean_area += height * width / AREA / COPIES;
        mean_left += first % SIDE / (SIDE - width) / COPIES;
    }
    assert_near(mean_area, 0.35, 0.03);
    assert_near(mean_left, 0.5, 0.1);
}

Test(pictures, erasing_leaves_a_patch_of_the_mean)
{
    const float *image = augmented("data.erase=0.5 data.mean=255");
    int erased = 0;

    for (int i = 0; i < COPIES; i++, image += AREA) {
        int changed = 0;

        for (int at = 0; at < AREA; at++) {
            cr_assert(image[at] == at - 255 || image[at] == 0);
            changed += image[at] != (float)(at - 255);
        }
        cr_assert_leq(changed, AREA * 2 / 5);
        erased += changed > 0;
    }
    assert_near(erased, 0.5 * COPIES, 25);
}

Test(pictures, each_kind_of_jitter_changes_its_own_quality)
{
    const char *amounts[] = {"0.4,0,0", "0,0.4,0", "0,0,0.4", "0,0,0,0.0666"};

    for (int i = 0; i < 60; i++)
        write_picture(text("set/a/%d.png", i),
                      (picture){1, 2, 3, (uint8_t[]){150, 100, 50, 40, 40, 40}});
    for (size_t kind = 0; kind < COUNT(amounts); kind++) {
        const float *planes = batch_of(text("data.size=1x2 data.jitter=%s", amounts[kind])).values;
        double least = 9, most = 0;

        for (int i = 0; i < 60; i++, planes += 6) {
            const double red = planes[0], green = planes[2], blue = planes[4], grey = planes[1];
            /* Hue turns green towards red or blue by six times its amount, and leaves those two. */
            const double factor = kind == 3 ? green / 100 : (red - blue) / 100;
            const double pivots[] = {0, 74.5, 40, 40};

            assert_near(grey, pivots[kind] + factor * (40 - pivots[kind]), 1.5);
            cr_assert(kind < 3 || (red == 150 && blue == 50));
            least = fmin(least, factor);
            most = fmax(most, factor);
        }
        assert_near(least, 0.64, 0.05);
        assert_near(most, 1.36, 0.05);
    }
}

Test(pictures, published_samples_of_each_format_load)
{
    if (!getenv("RUNNER_TEST_DATA"))
        cr_skip_test("RUNNER_TEST_DATA is not set");
    succeeds("mkdir -p set/a; for kind in png jpeg exif; do ln -s $RUNNER_TEST_DATA/formats/$kind "
             "set/a; done");
    cr_assert_geq(batch_of("data.size=1 data.channels=1").count, 55);
    succeeds("rm set/a/png set/a/jpeg");
    const floats turned = batch_of("data.size=6x4 data.channels=1 data.resize=stretch");

    cr_assert_eq(turned.count, 8 * 24UL);
    for (size_t i = 1; i < 8; i++) /* they differ by the digit that each one shows */
        assert_near(
            largest_difference((floats){turned.values + 24 * i, 24}, (floats){turned.values, 24}),
            0, 20);
    cr_assert_gt(largest_difference((floats){turned.values + 12, 12}, (floats){turned.values, 12}),
                 60);
}
