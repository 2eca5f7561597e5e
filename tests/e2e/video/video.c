/* The video reader, on files that the ffmpeg program makes. */
#include "clips.h"
#include "forged.h"
#include "frames.h"

#include <arpa/inet.h>

SUITE(video);

enum { HEIGHT = 16, WIDTH = 48, AREA = HEIGHT * WIDTH, BLOCK = 8, BITS = AREA / BLOCK / BLOCK };

#define NUMBERED "data.size=16,48 data.test=clips "
#define FROM_RAW FFMPEG "-f rawvideo -pix_fmt gray -s 48x16 -r %d -i raw "
#define LOSSY " -threads 1 -pix_fmt yuv420p -g 12 "
#define H264 LOSSY "-c:v libx264 -bf 3 -b_strategy 0 -sc_threshold 0 -x264-params open-gop=1 "
#define MPEG(codec) LOSSY "-c:v " codec " -bf 2 -q 2 "

static void prepare(void)
{
    need_ffmpeg();
    prepare_clip_model(true);
    succeeds("mkdir -p clips/a");
}

static int bit_at(int position)
{
    return position / WIDTH / BLOCK * (WIDTH / BLOCK) + position % WIDTH / BLOCK;
}

/* Grey frames, in which light and dark blocks under noise spell the frame's number. */
static void write_raw(int frames)
{
    const picture all = noise_picture(frames, AREA, 1, 1);

    for (int i = 0; i < frames * AREA; i++)
        all.bytes[i] = (uint8_t)(all.bytes[i] / 4 + (i / AREA >> bit_at(i % AREA) & 1 ? 170 : 20));
    write_bytes("raw", all.bytes, (size_t)frames * AREA);
}

static int number_at(floats batch, int frames, int clip, int frame)
{
    const size_t first = (size_t)(clip * 3 * frames + frame) * AREA;
    float sums[BITS] = {0};
    int number = 0;

    cr_assert_lt(first, batch.count);
    for (int i = 0; i < AREA; i++)
        sums[bit_at(i)] += batch.values[first + (size_t)i];
    for (int bit = 0; bit < BITS; bit++)
        number |= (sums[bit] > 128 * BLOCK * BLOCK) << bit;
    return number;
}

/* Each clip of the batch must hold the middles of `frames` segments of the same video. */
static void check_segments(int clips, int frames, int first, int length)
{
    const floats batch = read_floats("batch.f32");

    cr_assert_eq(batch.count, (size_t)(clips * 3 * frames) * AREA);
    for (int i = 0; i < clips * frames; i++) {
        const int shown = number_at(batch, frames, i / frames, i % frames);
        const int due = first + (2 * (i % frames) + 1) * length / (2 * frames);

        cr_assert_eq(shown, due, "clip %d has frame %d for %d, of:\n%s", i / frames, shown, due,
                     read_file("pixels.txt"));
    }
}

Test(video, every_container_gives_the_exact_frames)
{
    prepare();
    write_raw(240);
    succeeds("cd clips/a; ln ../../raw .; " FROM_RAW "-f lavfi -i sine=d=11:r=16000 " H264
             "h264.mp4" H264 "-an h264.avi" H264 "-live 1 -an h264.mkv" H264
             "-an h264.ts" MPEG("mpeg4") "-an mpeg4.avi" MPEG("mpeg1video") "mpeg1.mpg" MPEG(
                 "mpeg2video") "-an mpeg2.mpeg" LOSSY "-c:v libvpx-vp9 -cpu-used 5 -an vp9.webm "
                               "-c:v mjpeg -an -f avi unnamed; rm raw",
             25);
    for (const int *frames = (int[]){240, 7, 1, 0}; *frames; frames++) {
        const result done = succeeds(TEST_CLIPS NUMBERED "data.frames=%d", *frames);

        assert_lacks(done.err, "damaged");
        assert_lacks(done.err, " @ 0x");
        check_segments(9, *frames, 0, 240);
    }
    /* A cut that keeps the packets from the key frame before, but does not show them. */
    succeeds("mkdir -p cut/a; " FFMPEG "-ss 2.2 -i clips/a/h264.mp4 -an -c copy cut/a/cut.mp4");
    succeeds(TEST_CLIPS NUMBERED "data.test=cut data.frames=5");
    check_segments(1, 5, 55, 185);
}

Test(video, animations_and_raw_streams_have_a_reader_of_their_own)
{
    prepare();
    write_raw(30);
    succeeds(FROM_RAW H264 "clips/a/raw.h264 clips/a/animated.apng -c:v ffv1 clips/a/a.nut", 25);
    succeeds("cp clips/a/animated.apng clips/a/animated.png");
    succeeds(TEST_CLIPS NUMBERED "data.clip_readers=video,extra_video");
    check_segments(4, 8, 0, 30);
}

Test(video, only_the_wanted_parts_of_a_long_file_are_decoded)
{
    size_t size;

    prepare();
    write_raw(1000);
    succeeds(FROM_RAW LOSSY "-c:v mpeg4 -q 2 clips/a/long.mp4", 25);
    char *file = read_bytes("clips/a/long.mp4", &size);

    memset(file + size * 4 / 10, 0xff, size / 10);
    write_bytes("clips/a/long.mp4", file, size);
    assert_lacks(succeeds(TEST_CLIPS NUMBERED "data.frames=2").err, "damaged");
    check_segments(1, 2, 0, 1000);
    fails(1, "long.mp4: the video is damaged: frame ", TEST_CLIPS NUMBERED "data.frames=50");
    /* Nor does training decode it whole for the cache: this clip starts at the first frame. */
    assert_lacks(
        succeeds(TRAIN_CLIPS NUMBERED "data.sampling=dense data.frames=1 data.frame_interval=1000")
            .err,
        "damaged");
}

Test(video, sampling_by_time_finds_the_same_moments_at_any_rate)
{
    const int coarsest[] = {4, 1, 1, 5, 5};

    prepare();
    write_raw(240);
    succeeds(FROM_RAW "-vf framestep=4" H264 "clips/a/15.mp4" H264 "clips/a/60.mkv" MPEG(
                 "mpeg2video") "clips/a/60.mpg "
                               "-vf 'select=lt(n\\,100)+eq(mod(n\\,5)\\,4)' $FPS_MODE vfr" H264
                               "clips/a/variable.mkv "
                               "-vf 'select=lt(n\\,100)+eq(mod(n\\,5)\\,4)' $FPS_MODE vfr" LOSSY
                               "-q 2 clips/a/variable_gaps.avi",
             60);
    for (int dense = 0; dense < 2; dense++) {
        succeeds(TEST_CLIPS NUMBERED "data.fps=10 %s",
                 dense ? "data.sampling=dense data.frame_interval=3" : "");
        const floats batch = read_floats("batch.f32");

        for (int i = 0; i < 5 * 8; i++) {
            const int tick = dense ? 8 + 3 * (i % 8) : 2 + 5 * (i % 8);
            const int early = 6 * tick - number_at(batch, 8, i / 8, i % 8);

            cr_assert(early >= 0 && early < coarsest[i / 8], "clip %d is %d frames early", i / 8,
                      early);
        }
    }
}

/* The value at (y, x) of the first channel of a clip of one frame. */
static float value_at(int clip, int y, int x, int height, int width)
{
    return read_floats("batch.f32").values[(clip * 3 * height + y) * width + x];
}

/* Into the track's header, as the versions of ffmpeg have no option in common for this. */
static void copy_turned(const char *from, const char *to, int degrees)
{
    const int32_t cosine = (int32_t)lround(65536 * cos(degrees * M_PI / 180));
    const int32_t sine = (int32_t)lround(65536 * sin(degrees * M_PI / 180));
    const uint32_t matrix[] = {htonl(cosine), htonl(-sine), 0, htonl(sine), htonl(cosine)};

    succeeds("cp %s %s", from, to);
    patch(to, "tkhd", 44, matrix, sizeof matrix);
}

Test(video, frames_are_upright_with_square_pixels)
{
    prepare();
    succeeds(FFMPEG "-f lavfi -i color=black:s=32x16:d=0.08,drawbox=0:0:8:8:white:fill" H264
                    "plain.mp4 -vf setsar=2" H264 "clips/a/wide.mkv");
    for (int degrees = 0; degrees < 360; degrees += 90)
        copy_turned("plain.mp4", text("clips/a/%d.mp4", degrees), degrees);
    succeeds(TEST_CLIPS "data.test=clips data.frames=1 data.size=8 data.resize=stretch");
    assert_same(succeeds("cut -d' ' -f1,2 pixels.txt").out, "16 32\n16 32\n32 16\n32 16\n16 64\n");

    /* The white corner at 0, 180, 270 and 90 degrees, which FFmpeg counts anticlockwise. */
    const int corners[][2] = {{0, 0}, {7, 7}, {0, 7}, {7, 0}};

    for (int clip = 0; clip < 4; clip++)
        for (int corner = 0; corner < 4; corner++)
            assert_near(value_at(clip, corners[corner][0], corners[corner][1], 8, 8),
                        clip == corner ? 255 : 0, 20);
}

Test(video, colours_follow_the_range_and_the_matrix)
{
    const char *outputs = "";
    const double colour[] = {200, 60, 30};

    prepare();
    for (int i = 0; i < 4; i++) {
        const char *range = i % 2 ? "pc" : "tv";

        outputs =
            text("%s -vf scale=out_range=%s:out_color_matrix=%s -color_range %s -colorspace %s "
                 "-pix_fmt yuv420p -c:v ffv1 clips/a/%d.mkv",
                 outputs, range, i / 2 ? "bt709" : "bt601", range, i / 2 ? "bt709" : "bt470bg", i);
    }
    write_picture("colour.png", plain_picture(16, 16, 200, 60, 30));
    succeeds(FFMPEG "-i colour.png %s -pix_fmt yuv420p10le -c:v ffv1 clips/a/deep.mkv" H264
                    "clips/a/untagged.mp4",
             outputs);
    assert_has(succeeds(TEST_CLIPS "data.test=clips data.frames=1 data.size=1").err,
               "more than 8 bits");
    const floats batch = read_floats("batch.f32");

    cr_assert_eq(batch.count, 18);
    for (size_t i = 0; i < batch.count; i++)
        assert_near(batch.values[i], colour[i % 3], 2);
}

Test(video, short_cut_and_miscounted_files_give_what_they_hold)
{
    size_t size;

    prepare();
    write_raw(60);
    succeeds(FROM_RAW "-frames 1" H264 "clips/a/1.mp4 -frames 1" MPEG(
                 "mpeg4") "clips/a/2.avi" LOSSY "-q 2 whole.avi" H264
                          "-movflags faststart whole.mp4" H264 "whole.mkv",
             25);
    assert_has(succeeds(TEST_CLIPS NUMBERED).err, "2 of 2 clips are too short");
    check_segments(2, 8, 0, 1);

    char *file = read_bytes("whole.avi", &size);

    for (int claimed = 20; claimed <= 120; claimed += 100) {
        ((char *)memmem(file, size, "avih", 4))[24] = (char)claimed;
        ((char *)memmem(file, size, "strh", 4))[40] = (char)claimed;
        write_bytes(text("clips/a/claims_%d.avi", claimed), file, size);
    }
    succeeds("rm clips/a/[12].*; " TEST_CLIPS NUMBERED);
    check_segments(2, 8, 0, 60);

    for (const char **name = (const char *[]){"whole.mp4", "whole.mkv", NULL}; *name; name++) {
        succeeds("rm clips/a/*; cp %s clips/a", *name);
        assert_lacks(succeeds(TEST_CLIPS NUMBERED).err, "damaged");
        succeeds("truncate -s $(($(wc -c <%s) / 2)) clips/a/*", *name);
        assert_has(succeeds(TEST_CLIPS NUMBERED).err, "damaged or cut short");
        const int last = number_at(read_floats("batch.f32"), 8, 0, 7);

        cr_assert(last > 8 && last < 30, "%d", last);
    }
}

/* A cut between two packets leaves no trace but that the file is shorter than it says. */
Test(video, a_cut_is_noticed_wherever_the_file_states_its_length)
{
    const char *const names[] = {"x.avi", "x.mp4", "x.mov",  "x.mkv",
                                 "x.flv", "x.wmv", "x.apng", "x.mxf"};
    film video;

    load_clip_reader("video");
    write_raw(60);
    succeeds(FROM_RAW LOSSY "-q 2 x.avi" H264 "-movflags faststart x.mp4" H264
                            "-movflags empty_moov x.mov" H264 "x.mkv" LOSSY "-q 2 x.flv" LOSSY
                            "-q 2 x.wmv x.apng" LOSSY "x.mxf",
             25);
    for (size_t i = 0; i < COUNT(names); i++)
        for (int is_cut = 0; is_cut < 2; is_cut++) {
            if (is_cut)
                succeeds("truncate -s $(ffprobe -v error -show_entries packet=pos -of csv=p=0 %s | "
                         "grep -o '^[0-9]\\+' | sed -n 40p) %s",
                         names[i], names[i]);
            cr_assert(open_film(&video, names[i]) && read_film(&video, 0), "%s", names[i]);
            cr_expect_eq(video.clip.frames < 60, is_cut, "%s", names[i]);
            cr_expect_eq(video.sample.notice != NULL, is_cut, "%s", names[i]);
            close_film(&video);
        }
}

/* As in a bundle. A copy of the program finds the plugins and configs in uninstalled/ beside it. */
Test(video, without_the_video_readers_other_clips_are_read_and_a_video_is_explained)
{
    const char *const lean = "lean/runner train clips.ini";

    prepare();
    succeeds("mkdir -p lean/uninstalled/plugins && cp $BUILD/runner lean && cd lean/uninstalled && "
             "ln -s $SOURCE/configs . && ln -s $BUILD/plugins/.libs/*.so plugins && "
             "rm plugins/video.so plugins/extra_video.so");
    write_frames("clips/b/frames", 8, 4, 4, 1);
    write_raw(8);
    succeeds(FROM_RAW "x.gif x.mp4", 25);
    succeeds("[ ! -e lean/uninstalled/plugins/gif.so ] || mv x.gif clips/a");
    assert_lacks(succeeds("%s", lean).err, "reader");
    fails(1,
          "x.mp4: videos cannot be read, as by a runner built without FFmpeg: no reader named "
          "'video'",
          "mv x.mp4 clips/a; %s", lean);
}

Test(video, bad_files_are_named_and_no_other_file_is_opened)
{
    prepare();
    write_raw(30);
    succeeds(FROM_RAW H264 "good.mp4" H264 "good.ts", 25);
    succeeds(FFMPEG "-f lavfi -i sine=d=0.1 clips/a/sound.mp4");
    write_file("clips/a/script.mp4", "ffconcat version 1.0\nfile good.ts\n");
    write_file("clips/a/playlist.mp4", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:"
                                       "0\n#EXTINF:1,\ngood.ts\n#EXT-X-ENDLIST\n");
    succeeds("cp good.ts clips/a; head -c 900 good.mp4 >clips/a/cut.mp4; : >clips/a/empty.avi; "
             "mkfifo fifo.mp4; "
             "for name in pipe:0 concat:absent.ts 'a%%d.mp4'; do cp good.mp4 $name; done");
    const result done =
        exits(1, "runner predict weights clips/a fifo.mp4 pipe:0 concat:absent.ts a%%d.mp4 --json");

    cr_assert_eq(occurrences(done.out, "\n"), 4);
    cr_assert_eq(occurrences(done.err, "skipped: "), 6);
    assert_has(done.err, "sound.mp4: the file has no video stream");
    assert_has(done.err, "script.mp4: not a video");
    assert_has(done.err, "playlist.mp4: not a video");
    assert_has(done.err, "cut.mp4: not a video in any known format, or cut short");
    assert_has(done.err, "empty.avi: the file is empty");
    assert_has(done.err, "fifo.mp4: not a regular file");
    assert_lacks(done.err, " @ 0x");
    fails(1, "48 x 16 pixels is past data.max_pixels",
          "runner predict weights good.mp4 data.max_pixels=700");
}

/* With one override, prints the score of each path, and then of the numbered frames in "raw" as
 * pixels; or why there is none. */
static const char program[] =
    "#include <runner/runner.h>\n#include <stdio.h>\n"
    "int main(int count, char **words) {\n"
    "    static uint8_t raw[80][16][48];\n"
    "    const char *overrides[] = {\"run.threads=1\", words[1], NULL};\n"
    "    rn_classifier *model;\n"
    "    rn_prediction best;\n"
    "    if (rn_classifier_open(\"weights\", overrides, &model)) return 1;\n"
    "    for (int i = 2; i < count; i++)\n"
    "        if (rn_classify_file(model, words[i], &best, 1)) puts(rn_last_error());\n"
    "        else printf(\"%s=%.9g\\n\", words[i], best.score);\n"
    "    const rn_pixels pixels = {**raw, fread(raw, sizeof raw[0], 80, stdin), 16, 48, 1};\n"
    "    if (rn_classify_pixels(model, &pixels, &best, 1)) puts(rn_last_error());\n"
    "    else printf(\"pixels=%.9g\\n\", best.score);\n"
    "    rn_classifier_close(model);\n"
    "}\n";

#define RUN_PROGRAM "LD_LIBRARY_PATH=$BUILD/.libs ./a.out <raw "

#define BY_TIME \
    "data.size=12 data.crop_ratio=0.8 data.std=60 data.sampling=dense data.frames=4 " \
    "data.frame_interval=2.5 data.fps=10 data.repeat_last=yes "

Test(video, test_predict_and_the_c_api_agree)
{
    prepare();
    write_raw(80);
    succeeds(FROM_RAW H264 "clips/a/long.mp4 -frames 14" MPEG("mpeg4") "clips/a/short.avi", 25);
    write_frames("clips/b/frames", 13, 16, 20, 1);
    succeeds(TRAIN_CLIPS BY_TIME
             "hook.gpu_normalize.enabled=yes && mv run/last.safetensors weights");
    succeeds(TEST_CLIPS BY_TIME "data.test=clips");
    const float *logits = read_floats("logits.f32").values;
    char *lines = text("%s", succeeds("rm *.ini; runner predict weights clips --json").out);

    write_file("program.c", program);
    const char *api =
        succeeds("cc $BUILD_CFLAGS -I$SOURCE/include program.c -L$BUILD/.libs -lrunner && " FROM_RAW
                 "-c:v ffv1 exact.mkv && " RUN_PROGRAM "data.whole_videos=yes clips/*/* exact.mkv",
                 10)
            .out;
    const char *unasked = succeeds(RUN_PROGRAM "run.seed=1 clips/a/long.mp4 exact.mkv").out;

    assert_has(unasked, "clips/a/long.mp4=");
    assert_has(unasked, "exact.mkv: the video is much longer than the model's training clips");
    assert_has(unasked, "the pixels: the video is much longer");
    assert_near(number_after(api, "pixels="), number_after(api, "exact.mkv="), 1e-7);
    for (int i = 0; i < 3; i++, logits += 2) {
        const json_t *line = parse_json(strsep(&lines, "\n"));
        const double score = 1 / (1 + exp(-fabs((double)logits[0] - logits[1])));

        cr_assert_lt(score, 0.99);
        assert_near(number(line, "score"), score, 1e-6);
        assert_near(number_after(api, text("%s=", string(line, "path"))), score, 1e-5);
    }
}

/* The files vanish during the second epoch, and the run still equals one that decodes each time. */
Test(video, short_videos_are_decoded_once)
{
    const char *job = "runner train clips.ini data.size=12 data.crop_scale=0.5,1 data.fps=10 "
                      "data.frames=2 train.batch=1 train.epochs=5";

    prepare();
    write_raw(80);
    succeeds(FROM_RAW H264 "clips/a/1.mp4" MPEG("mpeg2video") "clips/a/2.mpg", 25);
    succeeds("%s run.dir=plain data.cache_mib=0", job);
    succeeds("%s run.dir=cached hook.sabotage.action=wait hook.sabotage.at=3 & "
             "until [ -e waiting ]; do sleep 0.01; done; rm -r clips waiting; wait $!",
             job);
    assert_near(checkpoint_difference("cached/last.safetensors", "plain/last.safetensors", false),
                0, 0);
}
