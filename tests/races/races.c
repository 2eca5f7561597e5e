/* Jobs that keep several threads busy. Any report of a sanitizer fails the command that made it. */
#include "clips.h"

SUITE(races);

#define THREADS "data.workers=4 "
#define PHOTOS \
    "runner train tiny.ini " THREADS "data.train=photos data.val=photos data.size=8 " \
    "data.crop_scale=0.3,1 data.flip=yes data.jitter=0.2 data.erase=0.3 data.on_error=skip "
#define CLIPS \
    "runner train clips.ini " THREADS "data.val=clips data.size=8 data.frames=4 train.batch=3 " \
    "train.shuffle=yes data.on_error=skip "

/* 24 files of each class: every format, a turned picture, a deep one, and a damaged one of each. */
static void make_photos(void)
{
    static const char *const formats[] = {"png", "jpg", "tif", "webp", "bmp"};

    for (const char *class = "ab"; *class; class ++) {
        for (int i = 0; i < 22; i++)
            write_picture(text("photos/%c/%02d.%s", *class, i, formats[i % COUNT(formats)]),
                          noise_picture(12 + i, 40, 3, *class + i));
        write_oriented(text("photos/%c/turned.jpg", *class), noise_picture(9, 14, 1, 1), 6);
        write_16_bit_png(text("photos/%c/deep.png", *class), 4, (uint16_t[]){1, 300, 9000, 65535});
    }
    succeeds("truncate -s 200 photos/*/0[0-4].*");
}

/* Six folders of frames, of which one has a bad frame and some are too short; and videos. */
static int make_clips(void)
{
    const bool has_video =
        exists(BUILD_TREE "/plugins/video.la") && shell("command -v ffmpeg").status == 0;

    prepare_clip_model(has_video);
    for (int i = 0; i < 6; i++)
        write_frames(text("clips/%c/%d", "ab"[i % 2], i), 1 + 2 * i, 10, 12, i);
    write_file("clips/a/0/0.png", "no picture");
    if (!has_video)
        return 6;
    succeeds("ffmpeg -v error -f lavfi -i testsrc=s=32x24:d=0.8 $(for name in a/1.mp4 b/2.mp4 "
             "a/3.mkv b/4.avi a/5.mpg b/6.mpg; "
             "do echo -pix_fmt yuv420p -g 6 clips/$name; done)");
    return 12;
}

Test(races, pictures_with_the_cache_and_without)
{
    make_photos();
    write_picture("photos/a/large.bmp", noise_picture(580, 580, 3, 1));
    /* The large picture takes most of one MiB, so that there the budget runs out. */
    for (int mib = 0; mib <= 2; mib++)
        assert_has(
            succeeds(PHOTOS "data.cache_mib=%d run.dir=%d hook.precise_bn.num_iters=2", mib, mib)
                .err,
            "skipped: ");
    succeeds("runner test 2/config.ini --weights 2/last.safetensors --tta hook.tta.crops=ten");
}

/* Each needs more than a thread may hold unasked, so the threads meet at the budget. */
Test(races, large_pictures_wait_for_memory)
{
    write_oriented("large.tif", blank_picture(2400, 2400, 3), 3);
    succeeds("for class in a b; do yes large.tif $class | head -4; done >large.txt");
    succeeds(PHOTOS "data.train=large.txt data.val= data.cache_mib=0 train.epochs=1");
}

/* A batch spans the data, so that three that are in flight hold the same samples. */
Test(races, one_sample_on_several_threads)
{
    make_photos();
    succeeds(PHOTOS "train.shuffle=no train.epochs=6 train.batch=1 data.train=one.txt "
                    "data.classes=a,b $(echo photos/a/05.png a >one.txt)");
    succeeds(PHOTOS "train.shuffle=no train.batch=2");
}

Test(races, a_set_file)
{
    succeeds("runner train tiny.ini " THREADS
             "data.size=96 train.batch=16 train.iters=4 model.backbone.conv1=avgpool "
             "model.backbone.pool1=none");
}

Test(races, stops_while_batches_are_in_flight)
{
    make_photos();
    exits(75, PHOTOS "run.dir=run hook.sabotage.action=term hook.sabotage.at=2");
    /* From outside, the signal may reach any thread. */
    exits(75, PHOTOS "run.dir=run --resume hook.sabotage.action=wait hook.sabotage.at=4 & "
                     "until [ -e waiting ] || ! kill -0 $!; do sleep 0.01; done; kill $!; sleep "
                     "0.1; rm waiting; wait $!");
    succeeds(PHOTOS "run.dir=run --resume");
    fails(1, "truncated or damaged", PHOTOS "data.on_error=stop");
}

Test(races, clips_with_the_cache_and_without)
{
    make_clips();
    for (int mib = 0; mib <= 1; mib++)
        assert_has(succeeds(CLIPS "train.epochs=2 data.cache_mib=%d", mib).err, "too short");
}

Test(races, changing_shapes)
{
    make_clips();
    succeeds(
        CLIPS
        "train.batch=1 train.epochs=6 train.steps=4 hook.multigrid.long_cycle_factors=0.5:1,1:1 "
        "hook.multigrid.short_cycle_factors=0.7071");
}

Test(races, threads_share_a_classifier)
{
    const char *share = "LD_LIBRARY_PATH=$BUILD/.libs ./share";
    const int clips = make_clips();

    make_photos();
    succeeds("cc $BUILD_CFLAGS -I$SOURCE/include $SOURCE/tests/races/share.c -L$BUILD/.libs "
             "-lrunner -pthread -o share");
    succeeds(PHOTOS "run.dir=run train.epochs=1");
    assert_same(succeeds("%s run/last.safetensors photos/a/*", share).out, "24 files, 5 unread\n");
    assert_same(succeeds("%s weights clips/*/*", share).out, text("%d files, 1 unread\n", clips));
}
