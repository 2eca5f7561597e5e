/* Sampling, augmenting and scoring clips, from folders of frames. */
#include "clips.h"

SUITE(clips);

#define DOTS "data.size=1 data.test=clips "

/* A frame is one pixel, whose red and green add up to its number. */
static picture dot(int number)
{
    return plain_picture(1, 1, (uint8_t)(number - number / 2), (uint8_t)(number / 2), 0);
}

static void write_dots(const char *folder, int count)
{
    for (int i = 0; i < count; i++)
        write_picture(text("%s/img_%d.bmp", folder, i + 1), dot(i));
}

static int dot_at(floats batch, int frames, int clip, int frame)
{
    return (int)(batch.values[clip * 3 * frames + frame] +
                 batch.values[(clip * 3 + 1) * frames + frame]);
}

/* The frame numbers in batch.f32, a line for each clip. */
static const char *dots_shown(int frames)
{
    const floats batch = read_floats("batch.f32");
    const char *all = "";

    for (int i = 0; i < (int)batch.count / 3; i++)
        all = text("%s%d%c", all, dot_at(batch, frames, i / frames, i % frames),
                   (i + 1) % frames ? ' ' : '\n');
    return all;
}

Test(clips, evaluation_samples_as_mmaction2_does)
{
    prepare_clip_model(false);
    write_dots("clips/a/0", 300);
    write_dots("clips/a/1", 20);
    write_dots("clips/a/2", 5);
    write_dots("clips/b/3", 1);
    assert_has(succeeds(TEST_CLIPS DOTS).err, "2 of 4 clips are too short");
    assert_same(dots_shown(8), "18 56 93 131 168 206 243 281\n1 3 6 8 11 13 16 18\n"
                               "0 0 1 2 2 3 4 4\n0 0 0 0 0 0 0 0\n");
    succeeds(TEST_CLIPS DOTS "data.frames=4 data.sampling=dense data.frame_interval=2");
    assert_same(dots_shown(4), "146 148 150 152\n6 8 10 12\n0 2 4 1\n0 0 0 0\n");
    succeeds(TEST_CLIPS DOTS
             "data.frames=4 data.sampling=dense data.frame_interval=1.75 data.repeat_last=yes");
    assert_same(dots_shown(4), "147 148 150 152\n7 8 10 12\n0 1 3 3\n0 0 0 0\n");
}

Test(clips, training_samples_as_mmaction2_does)
{
    enum { EPOCHS = 60 };

    prepare_clip_model(false);
    write_dots("clips/a/0", 5);
    cr_assert_eq(
        occurrences(succeeds(TRAIN_CLIPS DOTS "train.epochs=3").err, "1 of 1 clips are too short"),
        1);
    assert_has(dots_shown(8), "0 1 1 2 2 3 4 4\n0 1 1 2 2 3 4 4\n");

    /* The frames seen at each place, as bits. */
    const struct {
        const char *options;
        int first, second;
    } cases[] = {
        {"", 03, 014}, {"data.keep_tail_frames=yes", 07, 034}, {"data.sampling=dense", 017, 036}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        int seen[2] = {0};

        assert_lacks(succeeds(TRAIN_CLIPS DOTS
                              "data.frames=2 train.epochs=%d hook.checkpoint.interval=99 %s",
                              EPOCHS, cases[i].options)
                         .err,
                     "too short");
        const floats batch = read_floats("batch.f32");

        for (int at = 0; at < 2 * EPOCHS; at++)
            seen[at % 2] |= 1 << dot_at(batch, 2, at / 2, at % 2);
        cr_assert(seen[0] == cases[i].first && seen[1] == cases[i].second, "%s: %o %o",
                  cases[i].options, seen[0], seen[1]);
    }
}

/* The tap hook logs the sum of each view that the model is given. */
static void check_view_sums(const char *options, const int *sums, int count)
{
    const result done = succeeds(TEST_CLIPS DOTS "--tta hook.tap.enabled=yes %s", options);
    const char *rest = done.err;

    assert_has(done.out, text("\"views\": %d,", count));
    cr_assert_eq(occurrences(rest, "input.sum="), count);
    for (int view = 0; view < count; view++, rest = strstr(rest, "input.sum=") + 1)
        assert_near(number_after(rest, "input.sum="), sums[view], 0);
}

Test(clips, tta_spaces_its_clips_as_mmaction2_does)
{
    int starts[] = {11, 35, 59, 82, 106, 130, 154, 177, 201, 225};
    const int middles = 18 + 56 + 93 + 131 + 168 + 206 + 243 + 281;
    const int beginnings = 0 + 37 + 75 + 112 + 150 + 187 + 225 + 262;

    prepare_clip_model(false);
    write_dots("clips/a/0", 300);
    for (size_t i = 0; i < COUNT(starts); i++)
        starts[i] = 32 * starts[i] + 31 * 32;
    check_view_sums("data.frames=32 data.sampling=dense data.frame_interval=2 hook.tta.clips=10",
                    starts, 10);
    check_view_sums("hook.tta.clips=2 hook.tta.flip=yes",
                    (int[]){middles, beginnings, middles, beginnings}, 4);
    assert_has(read_file(".err"), "2 x 2 views (clips x crops)");
    fails(2, "limit of 1024 views", TEST_CLIPS DOTS "--tta hook.tta.clips=200 hook.tta.crops=ten");
    fails(2, "clips needs videos",
          "runner train tiny.ini train.epochs=1 run.dir=stills && "
          "runner test tiny.ini --weights stills/last.safetensors --tta hook.tta.clips=2");
}

Test(clips, tta_is_the_mean_over_clips_and_crops)
{
    const int lefts[] = {0, 4, 2};

    prepare_clip_model(false);
    for (int frame = 0; frame < 4; frame++) {
        const picture whole = noise_picture(4, 8, 3, frame);

        write_picture(text("whole/a/0/%d.png", frame), whole);
        for (int crop = 0; crop < 3; crop++) {
            const picture part = blank_picture(4, 4, 3);

            for (int y = 0; y < 4; y++)
                memcpy(pixel(part, y, 0), pixel(whole, y, lefts[crop]), 12);
            write_picture(text("views/a/%d-%d/%d.png", crop, frame % 2, frame), part);
        }
    }
    succeeds(TEST_CLIPS "data.frames=2 data.test=views");
    const floats separate = read_floats("logits.f32");

    assert_has(succeeds(TEST_CLIPS "data.frames=2 data.test=whole --tta hook.tta.clips=2 "
                                   "hook.tta.crops=three hook.tta.merge=logit")
                   .out,
               "\"views\": 6,");
    cr_assert_gt(fabsf(separate.values[0] - separate.values[2]), 1e-2);
    for (int c = 0; c < 2; c++) {
        double mean = 0;

        for (int view = 0; view < 6; view++)
            mean += separate.values[2 * view + c] / 6.0;
        assert_near(read_floats("logits.f32").values[c], mean, 1e-4);
    }
}

#define AUGMENTED \
    "data.size=6 data.crop_scale=0.3,1 data.pad=1 data.flip=yes data.jitter=0.3,0.3,0.3,0.1 " \
    "data.erase=0.5 "

Test(clips, a_clip_is_augmented_as_one)
{
    enum { AREA = 36, FRAMES = 8, EPOCHS = 8 };

    prepare_clip_model(false);
    for (int frame = 0; frame < 11; frame++)
        write_picture(text("clips/a/still/%d.png", frame), noise_picture(9, 12, 3, 1));
    succeeds(TRAIN_CLIPS AUGMENTED "train.epochs=%d", EPOCHS);
    const floats batch = read_floats("batch.f32");

    cr_assert_eq(batch.count, (size_t)EPOCHS * 3 * FRAMES * AREA);
    for (size_t i = 0; i < batch.count; i++)
        assert_near(batch.values[i], batch.values[i - i / AREA % FRAMES * AREA], 0);
    cr_assert_gt(largest_difference((floats){batch.values, AREA},
                                    (floats){batch.values + batch.count - AREA, AREA}),
                 0);
}

Test(clips, no_way_of_loading_changes_a_result)
{
    const char *job =
        "runner train clips.ini " AUGMENTED "data.frames=3 data.mean=120 data.std=60 train.batch=2 "
        "train.epochs=3 train.shuffle=yes --resume";

    prepare_clip_model(false);
    for (int i = 0; i < 5; i++)
        write_frames(text("clips/%c/%d", 'a' + i % 2, i), 2 + 3 * i, 8, 7 + i, i);
    succeeds("%s run.dir=plain data.cache_mib=0", job);
    succeeds("%s run.dir=cached data.workers=3", job);
    succeeds("%s run.dir=bytes hook.gpu_normalize.input_format=NCHW", job);
    exits(75, "%s run.dir=resumed hook.sabotage.action=term hook.sabotage.at=4", job);
    succeeds("%s run.dir=resumed", job);
    for (const char *const *run = (const char *[]){"cached", "bytes", "resumed", NULL}; *run; run++)
        assert_near(checkpoint_difference(text("%s/last.safetensors", *run),
                                          "plain/last.safetensors", false),
                    0, 0);
    fails(2, "data.fps changed", "%s run.dir=plain data.fps=5", job);
}

Test(clips, frames_are_found_under_any_usual_name)
{
    prepare_clip_model(false);
    for (int frame = 0; frame < 12; frame++) {
        write_picture(text("clips/a/0/%d.png", frame), dot(frame));
        write_picture(text("clips/a/1/img_%05d.png", frame), dot(frame));
        write_picture(text("clips/a/2/deep/er/320x240 frame%d.bmp", frame), dot(frame));
        write_picture(text("clips/b/3/Image-%02d.tif", frame + 95), dot(frame));
    }
    write_frames("clips/b/3/flow_x", 1, 1, 1, 1);
    succeeds("cd clips/a; echo x >0/notes.txt; for name in 1/flow_x_1 1/flow_y_1 2/cover cover; do "
             "cp 0/1.png $name.png; done");
    assert_has(succeeds(TEST_CLIPS DOTS "data.frames=4").err, "passed over 3 files");
    assert_same(dots_shown(4), "1 4 7 10\n1 4 7 10\n1 4 7 10\n1 4 7 10\n");

    write_picture("clips/a/0/4.png", noise_picture(2, 3, 3, 1));
    fails(1, "a/0/4.png: a frame of 3 x 2 among frames of 1 x 1", TEST_CLIPS DOTS "data.frames=4");
    fails(1, "a/0/4.png: the file is empty",
          ": >clips/a/0/4.png; " TEST_CLIPS DOTS "data.frames=4");
    write_photos("photos", "ab", 2, 1);
    fails(1, "expected a folder of videos, or of folders of frames, for each class",
          TEST_CLIPS "data.test=photos");
}

Test(clips, lists_name_folders_of_frames)
{
    const char *const lists[] = {
        "f/one 3 b\nf/take 2 5 0\n",      "f/one b\nf/take 2 a\n",
        "f/one/ 3 1\n\"f/take 2\" 5 a\n", "label,clip\nb,f/one\na,f/take 2\n",
        "f/one\t3\tb\nf/take 2\t5\ta\n",  "f/one 3 \"b\"\nf/take 2 5 \u00a0\va\n"};

    prepare_clip_model(false);
    write_dots("f/one", 3);
    write_dots("f/take 2", 5);
    succeeds("mkdir -p clips/a clips/b; cp -r f/one clips/b; cp -r 'f/take 2' clips/a");
    const double loss = number(parse_json(succeeds(TEST_CLIPS DOTS "data.frames=1").out), "loss");

    for (size_t i = 0; i < COUNT(lists); i++) {
        write_file("list.txt", lists[i]);
        assert_near(
            number(parse_json(succeeds(TEST_CLIPS DOTS "data.frames=1 data.test=list.txt").out),
                   "loss"),
            loss, 1e-6);
        assert_same(dots_shown(1), "1\n2\n");
    }
    write_file("list.txt", "f/gone 7 0\nf/one 3 0\n");
    fails(1, "list.txt:1: there is no file", TEST_CLIPS "data.test=list.txt");
    assert_has(succeeds(TEST_CLIPS "data.test=list.txt data.on_error=skip").err,
               "/f/gone: No such file");
    write_file("list.txt", "f/one 3 0\nf/one 3 0 1\n");
    fails(1, "list.txt:2: expected one label", TEST_CLIPS "data.test=list.txt");
}

#define FLOW "data.frames=2 data.flow=3 data.size=1,2 "

/* Pair n holds x = (n, 100 + n) and y = (50 + n, 150 + n). */
static void check_flow(const float *clip, const int starts[2], bool mirrored)
{
    for (int i = 0; i < 24; i++) {
        const int pair = i / 8, axis = i / 4 % 2, frame = i / 2 % 2, column = i % 2 ^ mirrored;
        const int stored = starts[frame] + pair + 50 * axis + 100 * column;

        assert_near(clip[i], mirrored && axis == 0 ? 255 - stored : stored, 0);
    }
}

Test(clips, flow_pairs_are_stacked_and_a_flip_inverts_x)
{
    int flips = 0;

    prepare_clip_model(false);
    for (int i = 0; i < 2 * 4; i++) {
        const picture flow = blank_picture(1, 2, 1);

        flow.bytes[0] = (uint8_t)(i / 2 + 50 * (i % 2));
        flow.bytes[1] = flow.bytes[0] + 100;
        write_picture(text("clips/a/0/flow_%c_%05d.png", "xy"[i % 2], i / 2 + 1), flow);
    }
    fails(1, "holds optical flow alone: set data.flow", TRAIN_CLIPS);
    write_dots("clips/a/0", 5);
    succeeds(TRAIN_CLIPS FLOW "data.flip=yes train.epochs=8");
    const floats batch = read_floats("batch.f32");

    for (const float *clip = batch.values; clip < batch.values + batch.count; clip += 24) {
        flips += clip[0] != 0;
        check_flow(clip, (int[]){0, 1}, clip[0] != 0);
    }
    cr_assert(flips > 0 && flips < 8);
    succeeds("mv run/last.safetensors weights; runner predict weights clips/a/0");
    succeeds(TEST_CLIPS FLOW "data.test=clips hook.gpu_normalize.input_format=NCHW_Flow");
    check_flow(read_floats("batch.f32").values, (int[]){0, 1}, false);
    succeeds(TEST_CLIPS FLOW "data.test=clips data.size=3,2 data.resize=pad data.mean= data.std=");
    assert_near(read_floats("batch.f32").values[0], 0, 0);

    succeeds("for axis in x y; do mkdir -p apart/a/0/flow_$axis; cp clips/a/0/flow_$axis* "
             "apart/a/0/flow_$axis; done");
    succeeds(TEST_CLIPS FLOW "data.test=apart");
    check_flow(read_floats("batch.f32").values, (int[]){0, 1}, false);

    fails(1, "are no pair", "rm clips/a/0/flow_y_00002.png; " TRAIN_CLIPS FLOW);
    fails(2, "data.jitter would have no effect", TRAIN_CLIPS FLOW "data.jitter=0.1");
    fails(2, "two for each pair", TRAIN_CLIPS FLOW "data.channels=3");
}

Test(clips, keys_that_would_do_nothing_are_refused)
{
    prepare_clip_model(false);
    fails(2, "data.fps would have no effect with data.frames = (unset)",
          "runner config tiny.ini data.fps=10");
    fails(2, "no effect with data.sampling = segments",
          "runner config clips.ini data.frame_interval=2");
    fails(2, "no effect with data.sampling = dense",
          "runner config clips.ini data.sampling=dense data.keep_tail_frames=yes");
}

Test(clips, a_video_that_cannot_be_used_says_why)
{
    prepare_clip_model(false);
    succeeds("mkdir -p clips/a; echo video >clips/a/one.mp4; "
             "printf 'clips/a/one.mp4 %%s\\n' a b >list.txt");
    fails(1, "data.frames is not set", "runner train tiny.ini data.train=clips data.val=");
    fails(1, "one.mp4: a video needs a model of clips, and data.frames is not set",
          "runner train tiny.ini data.train=list.txt data.val= data.size=8");
    fails(1, "one.mp4: videos cannot be read, as by a runner built without FFmpeg",
          TRAIN_CLIPS "data.clip_readers=absent");
    write_frames("clips/a/two", 2, 4, 4, 1);
    succeeds("rm clips/a/one.mp4; " TRAIN_CLIPS "data.clip_readers=absent");

    write_photos("photos", "ab", 2, 1);
    const result done = succeeds("touch photos/a/live.MOV; LD_DEBUG=files runner train tiny.ini "
                                 "data.train=photos data.val= data.size=8");

    assert_has(done.err, "passed over 1 videos, as data.frames is not set");
    assert_has(done.err, "libjpeg");
    assert_lacks(done.err, "libavcodec");
}
