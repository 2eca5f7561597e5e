/* HDR and transparency in videos. */
#include "clips.h"
#include "frames.h"

SUITE(video_colours);

/* Older versions of ffmpeg heed the option, and newer ones the filter. */
#define AS_PQ "-color_trc smpte2084 -vf setparams=color_trc=smpte2084 "

/* The mean colour that a model of clips is shown for each video in the folder. */
static floats colours_of(const char *folder, const char *settings)
{
    succeeds(TEST_CLIPS "data.test=%s data.frames=1 data.size=1 data.resize=stretch %s", folder,
             settings);
    return read_floats("batch.f32");
}

/* zimg makes the HDR copies, with white at 203 nits. */
Test(video_colours, hdr_comes_out_as_the_picture_that_it_was_made_from)
{
    const uint8_t colours[][3] = {{200, 60, 30}, {40, 150, 90}, {70, 80, 210}, {30, 30, 30}};
    const char *const kinds[][2] = {
        {"arib-std-b67", "bt2020"}, {"smpte2084", "bt2020"}, {"smpte2084", "smpte432"}};
    const char *outputs = "";

    load_clip_reader("video");
    if (!strstr(succeeds("ffmpeg -v error -filters").out, " zscale "))
        cr_skip_test("this needs an ffmpeg with zimg");
    prepare_clip_model(true);
    for (size_t i = 0; i < COUNT(colours); i++)
        write_picture(text("%zu.png", i),
                      plain_picture(16, 16, colours[i][0], colours[i][1], colours[i][2]));
    for (size_t i = 0; i < COUNT(kinds); i++)
        outputs = text("%s -vf format=gbrp,zscale=tin=bt709:pin=bt709:min=gbr:rin=pc:t=%s:p=%s:"
                       "m=bt2020nc:r=tv:npl=203,format=yuv444p10le -color_trc %s "
                       "-color_primaries %s -colorspace bt2020nc -c:v ffv1 %zu.mkv",
                       outputs, kinds[i][0], kinds[i][1], kinds[i][0], kinds[i][1], i);
    succeeds(FFMPEG "-i %%d.png %s", outputs);
    for (size_t i = 0; i < COUNT(kinds); i++) {
        film video;

        cr_assert(open_film(&video, text("%zu.mkv", i)));
        video.decoding.tone_map = true;
        for (size_t frame = 0; frame < COUNT(colours); frame++) {
            cr_assert(read_film(&video, (int64_t)frame));
            for (int c = 0; c < 3; c++)
                assert_near(video.sample.pixels.data[c], colours[frame][c], 4);
        }
        close_film(&video);
    }
    /* It is the default, and without it the frames are ffmpeg's, as in release 1.0. */
    succeeds("mkdir -p hdr/a; " FFMPEG "-i 0.mkv -frames 1 -c copy hdr/a/0.mkv");
    assert_near(colours_of("hdr", "").values[2], colours[0][2], 4);
    cr_assert_lt(colours_of("hdr", "data.tone_map=no").values[0], colours[0][0] - 20);
    cr_assert_null(compare_with_ffmpeg("0.mkv", "null", 1));
}

Test(video_colours, highlights_stay_apart)
{
    film video;
    int darker = 0;

    load_clip_reader("video");
    /* PQ's greys for 100, 203, 400 and 1000 nits. */
    write_bytes("greys", (uint8_t[]){130, 148, 166, 192}, 4);
    succeeds(FFMPEG "-f rawvideo -pix_fmt gray -s 1x1 -i greys -s 2x2 -pix_fmt yuv444p10le " AS_PQ
                    "-c:v ffv1 greys.mkv");
    cr_assert(open_film(&video, "greys.mkv"));
    video.decoding.tone_map = true;
    for (int i = 0; i < 4; i++) {
        cr_assert(read_film(&video, i));
        cr_assert_gt(video.sample.pixels.data[1], darker);
        darker = video.sample.pixels.data[1];
    }
    cr_assert_gt(darker, 250);
    close_film(&video);
}

Test(video_colours, transparency_is_laid_on_the_background)
{
    const double on_blue[] = {100, 30, 142}, unblended[] = {200, 60, 30};

    need_ffmpeg();
    prepare_clip_model(true);
    /* One half of the picture is clear. */
    write_bytes("half", (uint8_t[]){200, 60, 30, 255, 200, 60, 30, 0}, 8);
    write_bytes("padded", (uint8_t[]){30, 60, 200, 0}, 4);
    succeeds("mkdir -p clear/a opaque/a; " FFMPEG "-f rawvideo -pix_fmt rgba -s 2x1 -i half "
             "-vf scale=32:16:flags=neighbor,loop=1:1 two.apng && " FFMPEG "-i two.apng "
             "-c:v prores_ks -pix_fmt yuva444p10le clear/a/prores.mov -c:v ffv1 clear/a/ffv1.avi "
             "-c:v qtrle clear/a/rle.mov && mv two.apng clear/a && " FFMPEG
             "-f rawvideo -pix_fmt bgra -s 1x1 -i padded -c:v rawvideo opaque/a/windows.avi");
    const floats blended =
        colours_of("clear", "data.clip_readers=video,extra_video data.background=0,0,255");
    const floats dropped =
        colours_of("clear", "data.clip_readers=video,extra_video data.blend_alpha=no");
    const floats padded = colours_of("opaque", "");

    cr_assert_eq(blended.count, 12);
    for (size_t i = 0; i < blended.count; i++) {
        assert_near(blended.values[i], on_blue[i % 3], 3);
        assert_near(dropped.values[i], unblended[i % 3], 3);
        assert_near(padded.values[i % 3], unblended[i % 3], 0);
    }
}

/* Alone, the black frames would be laid on white, and the white ones on black. */
Test(video_colours, a_clip_has_one_background_whichever_frames_are_read)
{
    need_ffmpeg();
    prepare_clip_model(true);
    for (uint8_t i = 0, level = 0; i < 8; i++, level = i < 4 ? 0 : 255)
        write_picture(text("clips/a/frames/%d.png", i),
                      (picture){1, 2, 4, (uint8_t[]){level, level, level, 255, 0, 0, 0, 0}});
    succeeds(FFMPEG "-i clips/a/frames/%%d.png -c:v qtrle clips/a/x.mov");
    for (int frames = 1; frames <= 8; frames += 7)
        for (int cache = 0; cache <= 1; cache++) {
            succeeds(TEST_CLIPS "data.test=clips data.size=1x2 data.frames=%d data.cache_mib=%d",
                     frames, cache);
            const floats seen = read_floats("batch.f32");

            cr_assert_eq(seen.count, (size_t)frames * 12);
            for (size_t i = 1; i < seen.count; i += 2)
                assert_near(seen.values[i], 128, 0);
        }
}

Test(video_colours, hdr_keeps_its_alpha)
{
    const double on_blue[] = {121, 121, 248};

    need_ffmpeg();
    prepare_clip_model(true);
    /* PQ's grey for 203 nits, which becomes 242, and half clear. */
    write_bytes("grey", (uint8_t[]){148, 148, 148, 128}, 4);
    succeeds("mkdir -p hdr/a; " FFMPEG "-f rawvideo -pix_fmt rgba -s 1x1 -i grey -s 2x2 "
             "-pix_fmt yuva444p10le " AS_PQ "-c:v ffv1 hdr/a/x.mkv");
    const floats seen = colours_of("hdr", "data.background=0,0,255");

    for (size_t c = 0; c < 3; c++)
        assert_near(seen.values[c], on_blue[c], 2);
}
