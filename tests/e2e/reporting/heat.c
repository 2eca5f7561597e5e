/* The heat maps beside the report's mistakes. */
#include "page.h"
#include "ranks.h"

SUITE(report_heat);

#define TRAIN "runner train tiny.ini train.lr=0.002 hook.report.heat_maps=yes "

static json_t *heat_in(const char *folder, size_t mistake)
{
    return json_object_get(json_array_get(json_object_get(data_of(folder), "mistakes"), mistake),
                           "heat");
}

static void test_into(const char *folder, const char *model)
{
    succeeds("mkdir %s; runner test %s val-images-idx3-ubyte --report %s/report.html "
             "hook.report.heat_maps=yes",
             folder, model, folder);
}

Test(report_heat, maps_are_of_the_model_that_the_page_is_about)
{
    const char *jobs[] = {
        "train.epochs=3 hook.script.scores=0.9,0.2,0.1 hook.best_checkpoint.monitor=score",
        "train.epochs=1 hook.ema.momentum=0.1 hook.best_checkpoint.enabled=no",
        "train.epochs=1 hook.gpu_normalize.enabled=yes"};

    for (size_t i = 0; i < COUNT(jobs); i++) {
        succeeds("rm -rf run page; " TRAIN "run.dir=run %s", jobs[i]);
        test_into("page", "run");
        for (size_t mistake = 0; mistake < 3; mistake++)
            cr_assert(json_equal(heat_in("run", mistake), heat_in("page", mistake)), "%s", jobs[i]);
    }
    const json_t *seen = browse("run", "--window-size=500,900");

    assert_sound(seen);
    assert_near(number(seen, "heatMaps"), number(seen, "mistakes"), 0);
}

static picture with_patch(int left, int channel)
{
    const picture made = plain_picture(16, 16, 100, 100, 100);

    for (int y = 0; y < 4; y++)
        for (int x = left; x < left + 4; x++)
            pixel(made, y, x)[channel] = 255;
    return made;
}

Test(report_heat, the_map_lights_what_misled_the_model)
{
    for (int left = 0; left <= 12; left += 4) {
        write_picture(text("train/red/%d.png", left), with_patch(left, 0));
        write_picture(text("train/blue/%d.png", left), with_patch(left, 2));
    }
    write_picture("val/blue/1.png", with_patch(12, 0));
    write_picture("val/red/1.png", with_patch(0, 0));
    succeeds(TRAIN
             "run.dir=run data.train=train data.val=val data.size=16 train.iters=40 train.lr=0.1 "
             "hook.evaluation.interval=0 model.backbone.pool1=avgpool");
    const picture heat =
        picture_at(json_array_get(json_object_get(data_of("run"), "mistakes"), 0), "heat");

    /* Yellow against dark blue, in the top right-hand corner alone. */
    cr_assert_gt(pixel(heat, 18, 126)[0], 150);
    cr_assert_lt(pixel(heat, 18, 18)[0], 80);
    cr_assert_lt(pixel(heat, 126, 126)[0], 80);
}

Test(report_heat, they_change_no_file_and_wait_for_the_end)
{
    succeeds(TRAIN "run.dir=without hook.report.heat_maps=no");
    cr_assert_null(heat_in("without", 0));
    exits(75, TRAIN "run.dir=run hook.sabotage.action=term hook.sabotage.at=10");
    cr_assert_gt(json_array_size(json_object_get(data_of("run"), "mistakes")), 0);
    cr_assert_null(heat_in("run", 0));
    succeeds(TRAIN "run.dir=run --resume");
    cr_assert(heat_in("run", 0));
    assert_near(checkpoint_difference("run/last.safetensors", "without/last.safetensors", false), 0,
                0);
}

Test(report_heat, a_split_model_goes_without)
{
    needs_mpi();
    succeeds(MPIRUN "-n 2 " TRAIN "run.dir=data train.iters=1");
    cr_assert(heat_in("data", 0));
    succeeds(MPIRUN "-n 2 " TRAIN "run.dir=split train.iters=1 parallel.pipeline=2");
    cr_assert_null(heat_in("split", 0));
}
