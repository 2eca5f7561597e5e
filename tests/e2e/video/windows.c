/* runner predict --window and --events */
#include "clips.h"
#include "frames.h"

TestSuite(windows, .init = enter_sandbox, .fini = leave_sandbox, .timeout = 300);

#define ONLOOKER_DIR "$BUILD/tests/e2e/video/.libs"
#define PREDICT "runner predict run run.threads=1 "
#define TRAIN \
    "runner train tiny.ini run.dir=run data.val= data.size=4 data.mean=0 data.std=255 " \
    "model.backbone.pool1=avgpool train.epochs=80 train.lr=0.1 hook.checkpoint.interval=999 " \
    "hook.report.enabled=no "
#define NOISE FFMPEG "-f lavfi -i testsrc2=s=32x32:r=10:d=4.3 -threads 1 "

/* Red, green, blue, yellow, and dim red; any other letter is black. */
static picture colour(char letter)
{
    return plain_picture(4, 4,
                         strchr("ry", letter) ? 255
                         : letter == 'd'      ? 100
                                              : 0,
                         strchr("gy", letter) ? 255 : 0, letter == 'b' ? 255 : 0);
}

/* A second for each letter, at four frames a second. */
static void write_video(const char *path, const char *letters)
{
    const size_t frame = (size_t)4 * 4 * 3, count = 4 * strlen(letters);
    char *raw = lasting(count * frame);

    need_ffmpeg();
    for (size_t i = 0; i < count; i++)
        memcpy(raw + i * frame, colour(letters[i / 4]).bytes, frame);
    write_bytes("raw", raw, count * frame);
    succeeds("mkdir -p \"$(dirname '%1$s')\" && " FFMPEG
             "-f rawvideo -pix_fmt rgb24 -s 4x4 -r 4 -i raw -c:v ffv1 '%1$s'",
             path);
}

static void train_on_colours(const char *blue)
{
    write_video("clips/r/0.mkv", "r");
    write_video("clips/g/0.mkv", "g");
    write_video(text("clips/%s/0.mkv", blue), "b");
    succeeds(TRAIN "data.train=clips data.frames=2");
}

/* The start, end and label of each row, as "0-1 r, 1-2 g". */
static const char *rows(const char *arguments)
{
    return succeeds(PREDICT
                    "--csv %s >rows && awk -F, 'NR > 1 { gsub(/\"/, \"\"); "
                    "printf \"%%s%%g-%%g %%s\", (NR > 2 ? \", \" : \"\"), $2, $3, $4 }' rows",
                    arguments)
        .out;
}

/* Whatever the codec, the rate or the sampling, the model is shown the very same values. */
Test(windows, a_window_is_the_clip_that_a_list_cuts_at_its_times)
{
    const char *files[] = {"b.mp4", "v.mkv", "p.avi", "s.ts", "g.gif", "frames"};
    const char *samplings[] = {
        "data.frames=3 data.crop_ratio=0.8 hook.gpu_normalize.enabled=yes",
        "data.frames=3 data.sampling=dense data.frame_interval=2 data.fps=7"};

    need_ffmpeg();
    prepare_clip_model(true);
    succeeds("mkdir frames && " NOISE "-g 12 -c:v libx264 -bf 3 b.mp4 -c:v mpeg4 -bf 2 p.avi "
             "-c:v mpeg2video -bf 2 s.ts g.gif frames/%%d.png "
             "-vf 'select=lt(mod(n*n\\,7)\\,3)' -fps_mode vfr -c:v libx264 v.mkv");
    for (size_t s = 0; s < COUNT(samplings); s++) {
        const char *inputs = "";

        for (size_t i = 0; i < COUNT(files) - (s == 0); i++)
            inputs = text("%s %s", inputs, files[i]);
        succeeds(
            "rm -rf run *.f32 pixels.*; runner train clips.ini data.train=first run.dir=run %s",
            samplings[s]);
        succeeds(PREDICT
                 "%s --window 1.2 --stride 0.5 --csv hook.dump.enabled=yes >rows && "
                 "mv batch.f32 windows.f32 && cut -d, -f1-4 rows >list.csv && "
                 "runner test run list.csv data.time_columns=start,end hook.dump.enabled=yes",
                 inputs);
        assert_has(succeeds("head -20 pixels.txt").out, "v.mkv\n");
        cr_assert_geq(occurrences(read_file("rows"), "\n"), 7 * 5);
        cr_assert_eq(largest_difference(read_floats("windows.f32"), read_floats("batch.f32")), 0);
    }
}

Test(windows, they_cover_the_video_to_its_end)
{
    train_on_colours("b");
    write_video("in.mkv", "rrrgggbbbb");
    assert_same(rows("in.mkv --window 3"), "0-3 r, 3-6 g, 6-9 b, 7-10 b");
    assert_same(rows("in.mkv --stride 3.5"), "0-1 r, 3.5-4.5 g, 7-8 b");
    assert_same(rows("in.mkv --window 2 --stride 9"), "0-2 r, 8-10 b");
    assert_same(rows("in.mkv --stride 10"), "0-1 r");
    assert_same(rows("clips/g --window 5"), "0-1 g");
    /* No frame starts in the second of these. */
    assert_has(rows("clips/g --window 0.1"), "0-0.1 g, 0.1-0.2 g, ");
    assert_has(succeeds(PREDICT "in.mkv --window 3 --json --features").out,
               "{\"path\": \"in.mkv\", \"start\": 7, \"end\": 10, \"label\": \"b\"");
    assert_same(succeeds(PREDICT "in.mkv --stride 10 | cut -c1-22,31-").out,
                "    start        end  label  path\n    0.000      1.000  r      in.mkv\n");
    /* A folder has the rate of the training clips. */
    for (int i = 0; i < 8; i++)
        write_picture(text("frames/%d.png", i), colour("rb"[i / 4]));
    assert_same(rows("frames --window 1"), "0-1 r, 1-2 b");

    write_file("bad.mp4", "no video");
    const result mixed = exits(1, PREDICT "bad.mp4 clips/g --window 1");

    assert_has(mixed.err, "1 of 2 files could not be read");
    assert_has(mixed.out, "clips/g/0.mkv");
    assert_has(succeeds("head -c -150 in.mkv >cut.mkv; " PREDICT "cut.mkv --window 1").err,
               "damaged or cut short");
    fails(2, "--sort takes one answer for each file", PREDICT "in.mkv --window 1 --sort out");
    fails(2, "--whole takes one answer for each file", PREDICT "in.mkv --events --whole");
}

Test(windows, a_much_longer_video_gets_no_single_label_unasked)
{
    train_on_colours("b");
    write_video("long.mkv", "rrgb");
    write_video("short.mkv", "ggg");
    assert_same(rows("short.mkv long.mkv"), "0-3 g, 0-1 r, 1-2 r, 2-3 g, 3-4 b");
    assert_has(succeeds(PREDICT "long.mkv").err, "long.mkv is much longer");
    assert_lacks(succeeds(PREDICT "short.mkv --json").out, "start");
    assert_lacks(succeeds(PREDICT "long.mkv --json --whole").out, "start");
    fails(2, "--whole asks for that", PREDICT "long.mkv --sort out");
    /* A resume keeps the length, and the user may correct it. */
    succeeds(TRAIN "data.train=clips data.frames=2 train.epochs=81 --resume");
    assert_has(succeeds("runner inspect run --json").out, "\"clip_seconds\": [1");
    succeeds(TRAIN "data.train=clips data.frames=2 train.epochs=82 --resume data.clip_seconds=2");
    assert_same(rows("long.mkv --stride 9"), "0-2 r");
    /* Still pictures have no length to record. */
    prepare_clip_model(true);
    assert_lacks(succeeds("runner predict weights long.mkv --json").out, "start");
    fails(2, "give --window", "runner predict weights long.mkv --events");
}

Test(windows, events_pass_over_a_flicker_and_mark_the_unknown)
{
    train_on_colours("b");
    write_video("in.mkv", "rrgrrbggg");
    assert_same(rows("in.mkv --events --stride 1"), "0-5 r, 5-6 b, 6-9 g");
    write_video("in.mkv", "rrrbbb");
    /* With one frame from the middle of each window, the boundary is within half a stride. */
    assert_same(rows("in.mkv --events data.frames=1"), "0-2.875 r, 2.875-6 b");
    write_video("dark.mkv", "....");
    const char *both = PREDICT
        "dark.mkv in.mkv --events --stride 1 hook.onlooker.enabled=yes --plugin-dir " ONLOOKER_DIR;

    assert_same(succeeds("%s --csv | cut -d, -f2,3,6", both).out,
                "start,end,known\n0.000,4.000,no\n0.000,3.000,yes\n3.000,6.000,yes\n");
    assert_has(
        succeeds(PREDICT "dark.mkv --vtt hook.onlooker.enabled=yes --plugin-dir " ONLOOKER_DIR).out,
        " (unknown)\n");

    write_video("dim.mkv", "rrddrrdrr");
    const double sure = number(parse_json(succeeds(PREDICT "clips/r --json").out), "score");
    const char *strict = text("dim.mkv --events --stride 1 --min-score %.9f", sure - 1e-6);

    assert_same(rows(strict), "0-2 r, 4-9 r");
    assert_near(number(parse_json(succeeds(PREDICT "%s --json | tail -1", strict).out), "score"),
                sure, 1e-6);
}

Test(windows, events_as_webvtt_keep_labels_as_text)
{
    train_on_colours("<b>&-->");
    write_video("in.mkv", "rrbb");
    assert_same(succeeds(PREDICT "in.mkv --vtt --stride 1").out,
                "WEBVTT\n\n00:00:00.000 --> 00:00:02.000\nr\n\n"
                "00:00:02.000 --> 00:00:04.000\n&lt;b&gt;&amp;--&gt;\n");
    fails(2, "--vtt takes one video", PREDICT "clips --vtt");
    fails(2, "choose one output format", PREDICT "in.mkv --vtt --json");
}

Test(windows, a_background_class_is_left_out_and_moves_no_other_event)
{
    train_on_colours("nothing here");
    write_video("in.mkv", "bbrrbrrbbggbb");
    assert_same(rows("in.mkv --events --stride 1 --background 'nothing here'"), "2-7 r, 9-11 g");
    assert_same(
        succeeds(PREDICT "in.mkv --vtt --stride 1 --background 'nothing here' --background r").out,
        "WEBVTT\n\n00:00:09.000 --> 00:00:11.000\ng\n");
    assert_same(succeeds(PREDICT "clips/r/0.mkv --vtt --background r").out, "WEBVTT\n");
    fails(2, "no class 'nothing'", PREDICT "in.mkv --events --background nothing");
    fails(2, "must go with --events", PREDICT "in.mkv --background r");
}

Test(windows, models_of_pictures_with_tags_and_numbers)
{
    for (const char *letter = "kryg"; *letter; letter++)
        write_picture(text("%c.png", *letter), colour(*letter));
    write_file("list.csv", "path,r,g\nk.png,0,0\nr.png,1,0\ny.png,1,1\ng.png,0,1\n");
    write_video("in.mkv", "rryyrrgrr..");
    succeeds(TRAIN "data.train=list.csv data.task=multi_label data.target_columns=r,g");
    assert_same(rows("in.mkv --events --window 1 --stride 1"), "0-9 r, 2-4 g");
    assert_same(rows("in.mkv --events --window 1 --stride 1 --background r"), "2-4 g");
    assert_has(succeeds(PREDICT "in.mkv --window 1 --json").out,
               "\"start\": 6, \"end\": 7, \"labels\": [\"g\"]");
    succeeds("rm -r run; " TRAIN "data.train=list.csv data.task=regression "
             "data.target_columns=r,g train.lr=0.02");
    assert_near(number_after(succeeds(PREDICT "in.mkv --window 1 --csv").out, "6.000,7.000,"),
                number_after(succeeds(PREDICT "g.png --csv").out, "\"g.png\","), 1e-6);
    fails(2, "--events needs classes or tags", PREDICT "in.mkv --window 1 --events");
}

Test(windows, each_frame_is_decoded_once)
{
    train_on_colours("b");
    succeeds(NOISE "-g 12 -c:v libx264 -bf 3 in.mp4");
    for (const char **flags = (const char *[]){"", "--window 2 --stride 0.1", NULL}; *flags;
         flags++) {
        succeeds("rm -f decoded; "
                 "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0:detect_odr_violation=0 "
                 "LD_PRELOAD=" ONLOOKER_DIR "/onlooker.so " PREDICT "in.mp4 %s",
                 *flags);
        assert_same(read_file("decoded"), "43");
    }
}
