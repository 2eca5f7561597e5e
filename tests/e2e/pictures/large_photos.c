/* A large JPEG is decoded at the smallest size that has the detail that the model needs. */
#include "seen.h"

SUITE(large_photos);

enum { HEIGHT = 1600, WIDTH = 2000 };

static void write_photo(void)
{
    const picture photo = noise_picture(HEIGHT, WIDTH, 1, 1);

    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            *pixel(photo, y, x) = (uint8_t)(*pixel(photo, y, x) / 4 + (x + y) / 20);
    write_oriented("set/a/photo.jpg", photo, 6);
}

/* The dump hook lists each picture's size, as hooks are given it. */
static const char *size_decoded(const char *options)
{
    succeeds("rm -f pixels.txt; runner predict run/last.safetensors set hook.dump.enabled=yes %s",
             options);
    return read_file("pixels.txt");
}

Test(large_photos, the_size_follows_the_input_and_the_pixels_stay_close)
{
    write_photo();
    const floats whole = batch_of("data.size=200 data.reduce_jpeg=no");
    const double difference = largest_difference(batch_of("data.size=200 run.dir=run"), whole);

    cr_assert(difference > 0 && difference < 12, "%g", difference);
    assert_has(size_decoded(""), "250 200 1 ");
    assert_has(size_decoded("data.crop_ratio=0.99"), "500 400 1 ");
    assert_has(size_decoded("data.reduce_jpeg=no"), "2000 1600 1 ");
    fails(1, "2000 x 1600 pixels is past data.max_pixels",
          "runner predict run/last.safetensors set data.max_pixels=3000000");
}

static double change_from_reducing(const char *command)
{
    floats batches[2];

    for (int i = 0; i < 2; i++) {
        succeeds("rm -f batch.f32; runner %s data.reduce_jpeg=%d", command, i);
        batches[i] = read_floats("batch.f32");
    }
    return largest_difference(batches[0], batches[1]);
}

/* In each case, even half the size would be too little. */
Test(large_photos, no_crop_or_view_is_enlarged)
{
    write_photo();
    batch_of("data.size=500 run.dir=run");
    cr_assert_gt(change_from_reducing("train tiny.ini " PLAIN "data.size=200"), 0);
    assert_near(
        change_from_reducing("train tiny.ini " PLAIN "data.size=200 data.crop_scale=0.05,1"), 0, 0);
    assert_near(
        change_from_reducing(
            "predict run/last.safetensors set hook.dump.enabled=yes --tta hook.tta.scales=2"),
        0, 0);
}

/* Its first step has the side 280, for which an eighth of the size is too little. */
Test(large_photos, a_multigrid_shape_past_the_usual_one_gets_its_detail)
{
    write_photo();
    const floats expected = batch_of("data.size=280");
    floats seen = batch_of(
        "data.size=200 train.batch=1 train.iters= train.epochs=2 hook.multigrid.long_cycle=no "
        "hook.multigrid.default_s=280 hook.multigrid.short_cycle_factors=1");

    cr_assert_geq(seen.count, expected.count);
    seen.count = expected.count;
    assert_near(largest_difference(seen, expected), 0, 0);
}

Test(large_photos, pixels_depend_on_neither_the_cache_nor_the_threads)
{
    const char *const job =
        "data.size=32 data.crop_scale=0.1,1 train.iters=4 train.batch=1 data.val=set";

    write_photo();
    const floats uncached = batch_of(text("%s data.cache_mib=0 data.workers=1", job));

    assert_near(largest_difference(batch_of(text("%s data.workers=4", job)), uncached), 0, 0);
}
