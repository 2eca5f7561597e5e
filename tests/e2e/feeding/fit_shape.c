/* data.fit_shape. */
#include "feeding.h"

FEEDING_SUITE(fit_shape);

#define FIT "runner train photos.ini data.fit_shape=yes data.size=24 "

static void add_photos(int count, int height, int width, int orientation)
{
    static int made;

    for (int end = made + count; made < end; made++)
        write_oriented(text("photos/%d/%d.jpg", made % 2, made),
                       noise_picture(height, width, 3, made), orientation);
}

static void assert_chosen(const char *options, int height, int width)
{
    assert_has(succeeds(FIT "train.iters=1 %s", options).err,
               text("is %d high and %d wide", height, width));
}

Test(fit_shape, the_input_takes_the_usual_ratio_of_upright_pictures)
{
    add_photos(8, 18, 32, 1);
    add_photos(2, 32, 18, 1);
    assert_chosen("", 18, 32);
    assert_chosen("data.size=30 data.size_step=14", 28, 42);
    add_photos(6, 18, 32, 6);
    assert_chosen("", 24, 24);
    add_photos(30, 18, 24, 8);
    assert_chosen("", 28, 21);
    succeeds("rm -r photos");
    add_photos(4, 4, 400, 1);
    assert_chosen("", 14, 43);
    succeeds("rm -r photos");
    add_photos(4, 20, 22, 1);
    assert_chosen("", 24, 24);
    fails(2, "data.size_step would have no effect", FIT "data.fit_shape=no data.size_step=2");
}

Test(fit_shape, a_stored_model_keeps_its_shape)
{
    add_photos(48, 18, 32, 1);
    assert_resumes_exactly(FIT "data.crop_scale=0.5,1");
    succeeds("mv photos wide");
    add_photos(2, 32, 18, 1);
    const char *tests[] = {"whole photos", "whole data.test=photos",
                           "whole/config.ini --weights whole data.train=photos data.test=photos"};

    for (size_t i = 0; i < COUNT(tests); i++) {
        assert_lacks(
            succeeds("rm -f batch.f32; runner test %s hook.dump.enabled=yes", tests[i]).err,
            "data.size");
        cr_assert_eq(read_floats("batch.f32").count, 2 * 3 * 18 * 32);
    }
    succeeds("runner predict whole photos && runner export whole model.onnx");
}

/* With the usual crop_aspect, no crop of the whole area would fit. */
Test(fit_shape, random_crops_vary_about_that_shape)
{
    const char *job = FIT SHOWN "train.shuffle=no";

    add_photos(4, 18, 32, 1);
    const floats whole = batches_of(job);

    cr_assert_eq(largest_difference(
                     batches_of(text("%s data.crop_scale=1,1 data.crop_aspect=1,1", job)), whole),
                 0);
}
