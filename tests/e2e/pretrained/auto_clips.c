/* `runner train DATA` on clips: the choice of the recipe, and what the recipe learns. */
#include "repositories.h"

#include "../video/frames.h"
#include "pictures.h"

#include <stdlib.h>

#define TRAIN "runner train run.dir=run run.threads=1 "
#define TINY "data.fit_size=16,16 "

enum { SIDE = 16, FRAMES = 8 };

/* Puts a tiny ResNet in the place of the recipe's model, and a tiny DINOv2 in that of the photos'.
 */
static void enter_with_models(void)
{
    enter_offline();
    succeeds("mkdir -p cobble packs/stones/configs/families");
    write_file("packs/stones/configs/cobble.ini",
               "[model.backbone]\nconv1 = conv out=16 kernel=3 stride=2 pad=1 bias=no\n"
               "bn1 = batchnorm\nrelu = relu\nlayer1 = stage width=16 blocks=2\n"
               "[model.cls_head]\npool = avgpool\nflat = flatten\nfc = linear out=classes\n");
    write_file("packs/stones/configs/families/cobbles.ini",
               "[config]\nbase = runner://families/common/timm.ini\n"
               "[architectures]\ncobble = stones://cobble.ini\n");
    setenv("RUNNER_PLUGIN_PATH", "packs", true);
    succeeds(
        "runner train stones://cobble.ini data.train=set data.size=8 train.iters=1 "
        "hook.report.enabled=no run.dir=first && runner export first cobble/model.safetensors");
    change_json("cobble/config.json", "{'architecture': 'cobble', 'num_classes': 3}");
    publish("cobble", "timm", "resnet18.a1_in1k");
    write_dinov2();
    publish("dinov2", "facebook", "dinov2-small");
}

TestSuite(auto_clips, .init = enter_with_models, .fini = leave_sandbox, .timeout = 300);

/* A bar that moves by a pixel in each frame. Each `start` has a shade of its own. */
static void write_slide(const char *folder, int start, bool is_reversed)
{
    for (int time = 0; time < FRAMES; time++) {
        const picture frame = blank_picture(SIDE, SIDE, 1);

        for (int y = 0; y < SIDE; y++)
            memset(pixel(frame, y, start % 6 + time), 180 - start, 3);
        write_picture(text("%s/%d.bmp", folder, is_reversed ? FRAMES - time : time + 1), frame);
    }
}

/* The two classes have the very same frames, so only their order tells them apart. */
static void write_pairs(const char *folder, int first, int count)
{
    for (int i = first; i < first + count; i++) {
        write_slide(text("%s/right/%d", folder, i), i, false);
        write_slide(text("%s/left/%d", folder, i), i, true);
    }
}

static bool is_for_clips(const char *arguments)
{
    return strstr(succeeds("runner config %s", arguments).out, "[hook.auto_length]");
}

static double last_score(const char *name)
{
    const json_t *scored = records("run/metrics.jsonl", "val");

    return number(json_array_get(scored, json_array_size(scored) - 1), name);
}

Test(auto_clips, learns_which_way_things_move)
{
    write_pairs("clips/train", 0, 24);
    write_pairs("clips/val", 24, 6);
    succeeds(TRAIN TINY "clips train.lr=0.01");
    assert_near(last_score("top1"), 1, 0);
    cr_assert_not(exists("run/best.safetensors"));
    const char *answer = succeeds("runner predict run clips/val/left/24 --json").out;

    assert_same(string(parse_json(answer), "label"), "left");
    assert_has(answer, "\"known\"");

    succeeds("rm -r run; " TRAIN TINY "clips model.pretrained_shift= train.epochs=1");
    assert_near(last_score("top1"), 0.5, 0);
}

/* A row for each clip of write_pairs, which ends with the cells for its direction. */
static void list_pairs(const char *headings, const char *right, const char *left)
{
    const char *rows = text("path,%s\n", headings);

    write_pairs("clips", 0, 30);
    for (int i = 0; i < 30; i++)
        rows = text("%sclips/right/%d,%s\nclips/left/%d,%s\n", rows, i, right, i, left);
    write_file("list.csv", rows);
}

Test(auto_clips, learns_tags)
{
    list_pairs("tags", "east;away", "west");
    succeeds(TRAIN TINY "list.csv train.lr=0.01 data.task=multi_label");
    assert_near(last_score("map"), 1, 1e-6);
}

Test(auto_clips, learns_numbers)
{
    list_pairs("speed", "25.5", "-25.5");
    succeeds(TRAIN TINY "list.csv train.lr=0.01 data.task=regression");
    cr_assert_gt(last_score("r2"), 0.8);
}

Test(auto_clips, holds_clips_out_and_takes_fewer_than_a_batch)
{
    write_pairs("clips", 0, 4);
    assert_has(succeeds(TRAIN TINY "clips train.epochs=2").err,
               "6 samples to train on, and 2 to validate on");
    succeeds(TRAIN TINY "clips train.epochs=3 --resume && runner test run");
    fails(2, "the layer 'layer1' is not that of 'cobble'", "runner export run repository/");
}

Test(auto_clips, frames_are_told_from_photos_in_subfolders)
{
    write_pairs("frames", 0, 2);
    cr_assert(is_for_clips("frames"));
    cr_assert_not(is_for_clips("frames data.frames="));
    write_file("frames.csv", "path,label\nframes/left/0,left\nframes/right/0,right\n");
    cr_assert(is_for_clips("frames.csv"));

    write_photos("albums/cats", "ab", 4, 1);
    write_photos("albums/dogs", "ab", 4, 2);
    cr_assert_not(is_for_clips("albums"));
    cr_assert(is_for_clips("albums data.frames=4"));
    cr_assert_not(is_for_clips("set"));
}

Test(auto_clips, the_more_numerous_of_videos_and_photos_decide)
{
    need_ffmpeg();
    succeeds("mkdir -p videos/a videos/b; " FFMPEG "-f lavfi -i testsrc=s=16x16:d=0.2 -c:v mpeg4 "
             "videos/a/1.mp4 && cp videos/a/1.mp4 videos/b && cp videos/a/1.mp4 set/a && "
             "cp set/a/0.png videos/a");
    cr_assert(is_for_clips("videos"));
    cr_assert_not(is_for_clips("set"));
    write_file("videos.csv", "file,kind,size\nvideos/a/1.mp4,a,1\nvideos/b/1.mp4,b,2\n");
    cr_assert(is_for_clips("videos.csv data.label_column=kind"));
    succeeds("mkdir loose; cp videos/a/1.mp4 loose");
    fails(1, "expected a folder of videos", TRAIN "loose");
}

static const char *input_for(int height, int width, const char *keys)
{
    succeeds("rm -rf sized");
    for (int i = 0; i < 4; i++)
        write_picture(text("sized/%d/clip/%d.bmp", i / 2, i % 2), blank_picture(height, width, 1));
    return succeeds("runner plan sized data.holdout=0 %s", keys).err;
}

Test(auto_clips, the_input_is_as_large_as_the_clips_within_limits)
{
    assert_has(input_for(20, 20, ""), "64 high and 64 wide");
    assert_has(input_for(130, 130, ""), "128 high and 128 wide");
    assert_has(input_for(360, 640, ""), "128 high and 208 wide");
    assert_has(input_for(20, 20, "data.size=32"), "32 high and 32 wide");
    fails(2, "data.fit_size needs the least, then the greatest", TRAIN "set data.fit_size=9,8");
}

static size_t epochs_for(int samples, const char *keys)
{
    write_idx("many", samples, 2, 1);
    write_file("long.ini", "[data]\ntrain = many-images-idx3-ubyte\n[model.all]\nflat = flatten\n"
                           "fc = linear out=classes\n[hook.auto_length]\nepochs = 20\n");
    return json_array_size(json_object_get(
        parse_json(succeeds("runner plan long.ini --json %s", keys).out), "epochs"));
}

Test(auto_clips, more_samples_get_fewer_epochs)
{
    cr_assert_eq(epochs_for(100, ""), 20);
    cr_assert_eq(epochs_for(400, ""), 10);
    cr_assert_eq(epochs_for(10000, ""), 4);
    cr_assert_eq(epochs_for(400, "train.epochs=3"), 3);
}

Test(auto_clips, only_a_resnet_takes_shifts)
{
    write_pairs("clips", 0, 2);
    fails(2, "model.pretrained_shift needs a ResNet", TRAIN "clips model.pretrained=dinov2");
}
