/* Pictures of more than 8 bits keep their contrast. */
#include "seen.h"

SUITE(depth);

#define GREY "data.channels=1 data.size=1x2 "

static void write_pair(const char *path, uint16_t left, uint16_t right)
{
    write_16_bit_png(path, 2, (uint16_t[]){left, right});
}

static floats shown_by(const char *command)
{
    succeeds("rm -f batch.f32; runner %s hook.dump.enabled=yes", command);
    return read_floats("batch.f32");
}

Test(depth, the_range_of_the_training_set_is_stored_and_used_everywhere)
{
    write_pair("set/a/1.png", 51000, 51400);
    write_pair("set/b/2.png", 51800, 52020);
    write_pair("other/a/3.png", 51200, 51600);
    assert_values(batch_of(GREY "run.dir=run"), VALUES(0, 100, 200, 255));
    assert_has(read_file(".err"), "51000 is black and 52020 is white");
    assert_values(shown_by("predict run/last.safetensors other"), VALUES(50, 150));
    assert_values(shown_by("test run/config.ini --weights run/last.safetensors data.test=other"),
                  VALUES(50, 150));
    assert_lacks(read_file(".err"), "warning");
    assert_values(shown_by("train run/config.ini --resume train.iters=2"),
                  VALUES(0, 100, 200, 255));
    fails(2, "data.pixel_range changed",
          "runner train run/config.ini --resume train.iters=3 data.pixel_range=0,9");
    write_pair("other/a/3.png", 100, 200);
    shown_by("predict run/last.safetensors other");
    assert_has(read_file(".err"), "most of a picture's values lie outside data.pixel_range");
}

Test(depth, check_data_measures_the_pixels_that_training_sees)
{
    write_pair("set/a/1.png", 51000, 51400);
    write_pair("set/b/2.png", 51800, 52020);
    const char *report =
        succeeds("runner check-data tiny.ini data.train=set data.val= data.channels=1").out;

    assert_near(number_after(report, "mean = "), (0 + 100 + 200 + 255) / 4.0, 0.06);
}

Test(depth, a_key_gives_the_range_or_keeps_the_formats)
{
    write_pair("set/a/1.png", 257, 1028);
    assert_values(batch_of(GREY "data.pixel_range=157,1177"), VALUES(25, 218));
    assert_values(batch_of(GREY "data.stretch_range=no"), VALUES(1, 4));
    fails(2, "data.pixel_range needs the least value, then the greatest",
          "runner train tiny.ini " PLAIN "data.pixel_range=5,5");
}

Test(depth, photographs_keep_their_brightness)
{
    write_pair("set/a/1.png", 10 * 257, 240 * 257);
    assert_values(batch_of(GREY), VALUES(10, 240));
    write_pair("set/a/1.png", 10 * 257, 90 * 257);
    write_picture("set/a/2.png", (picture){1, 2, 1, (uint8_t[]){10, 90}});
    assert_values(batch_of(GREY), VALUES(10, 90, 10, 90));
}

Test(depth, a_hot_pixel_does_not_flatten_the_rest)
{
    const picture ramp = blank_picture(1, 512, 1);
    uint16_t row[512];

    for (int i = 0; i < 512; i++)
        row[i] = (uint16_t)(100 + 4 * (ramp.bytes[i] = (uint8_t)i));
    row[255] = UINT16_MAX;
    write_16_bit_png("hot.png", 512, row);
    expect_decoded("hot.png", ramp, 0, "");
}

Test(depth, a_value_that_fills_gaps_does_not_flatten_the_rest)
{
    const picture ramp = blank_picture(1, 512, 1);
    uint16_t row[512];

    for (int is_white = 0; is_white < 2; is_white++) {
        for (int i = 0; i < 512; i++) {
            ramp.bytes[i] = (uint8_t)(i < 256 ? i : 255 * is_white);
            row[i] = (uint16_t)(i < 256 ? 30000 + 4 * i : UINT16_MAX * is_white);
        }
        write_16_bit_png("gaps.png", 512, row);
        expect_decoded("gaps.png", ramp, 0, "");
    }
    /* A few levels are a mask, in which each counts. */
    write_16_bit_png("mask.png", 3, (uint16_t[]){0, 1000, 1020});
    expect_decoded("mask.png", (picture){1, 3, 1, (uint8_t[]){0, 250, 255}}, 0, "");
}

Test(depth, a_model_of_8_bit_pictures_stretches_only_what_would_be_flat)
{
    write_picture("set/a/1.png", noise_picture(1, 2, 1, 0));
    batch_of(GREY "run.dir=run");
    assert_lacks(read_file(".err"), "pixel_range");
    write_pair("other/1.png", 10 * 257, 90 * 257);
    write_pair("other/2.png", 20, 1023);
    assert_values(shown_by("predict run/last.safetensors other"), VALUES(10, 90, 0, 255));
    assert_has(read_file(".err"), "stretched over the range of its own values");
}

Test(depth, folders_of_frames_have_a_range_too)
{
    write_pair("set/a/clip/1.png", 1000, 1100);
    write_pair("set/a/clip/2.png", 1200, 1255);
    batch_of(GREY "data.frames=2 data.clip_readers=");
    assert_has(read_file(".err"), "1000 is black and 1255 is white");
}
