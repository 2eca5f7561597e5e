/* The readers that a build may lack, and files that are not quite pictures. */
#include "forged.h"
#include "seen.h"

SUITE(formats);

#define FFMPEG "ffmpeg -v error -y "

Test(formats, pnm_as_text_and_as_bytes)
{
    const picture bits = {2, 3, 1, (uint8_t[]){0, 255, 0, 255, 255, 0}};
    const picture greys = {1, 3, 1, (uint8_t[]){0, 85, 255}};
    const struct {
        const char *content;
        picture expected;
    } cases[] = {{"P1 3 2 101\\n0 0 1", bits},
                 {"P4\\n# a note\\n3 2\\n\\240\\040", bits},
                 {"P2 3 1 15 0 5 15", greys},
                 {"P5 3 1 3\\n\\0\\1\\3", greys},
                 {"P5 3 1 1023\\n\\0\\0\\1\\125\\3\\377", greys},
                 {"P3 1 1 255 9 10 200", plain_picture(1, 1, 9, 10, 200)},
                 {"P6 1 1 255\\n\\n #", plain_picture(1, 1, '\n', ' ', '#')}};

    need_reader("pnm");
    for (size_t i = 0; i < COUNT(cases); i++) {
        succeeds("printf '%s' >%zu.pnm", cases[i].content, i);
        expect_decoded(text("%zu.pnm", i), cases[i].expected, 0, "");
    }
    fails(1, "6.pnm: truncated or damaged PNM",
          "truncate -s -1 set/a/6.pnm; runner train tiny.ini " PLAIN);
}

/* Red at the top left, so that a turn shows. The right half is clear if it has alpha. */
static picture corner_picture(int channels, uint8_t clear)
{
    const picture image = blank_picture(64, 96, channels);

    for (int y = 0; y < image.height; y++)
        for (int x = 0; x < image.width; x++) {
            const uint8_t grey = x < 48 ? 90 : clear;

            memcpy(pixel(image, y, x),
                   (uint8_t[]){y < 32 && x < 48 ? 200 : grey, grey, grey, x < 48 ? 255 : 0},
                   channels);
        }
    return image;
}

Test(formats, heic_and_avif_with_alpha_and_ten_bits)
{
    const picture ramp = blank_picture(16, 64, 1);
    uint16_t deep[16 * 64];

    need_reader("heif");
    need_program("heif-enc");
    write_picture("clear.png", corner_picture(4, 0));
    for (int i = 0; i < 16 * 64; i++)
        deep[i] = 257 * (ramp.bytes[i] = (uint8_t)(60 + i % 64));
    write_16_bit_rows("deep.png", 16, 64, deep);
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "x.avif" : "x.HEIC";

        succeeds("heif-enc -q 100 -o %s clear.png", name);
        expect_decoded(name, corner_picture(3, 255), 4, "");
        fails(1, "truncated or damaged HEIC or AVIF",
              "truncate -s 300 set/a/*; runner train tiny.ini " PLAIN);
    }
    succeeds("heif-enc -q 100 -b 10 -o deep.heic deep.png");
    expect_decoded("deep.heic", ramp, 2, "");
}

/* zimg makes the HDR copies, with white at 203 nits. */
Test(formats, hdr_photos_come_out_as_the_picture_that_they_were_made_from)
{
    const picture orange = plain_picture(64, 64, 200, 110, 70);
    const char *const kinds[][2] = {
        {"smpte2084", "yuv420p10le"}, {"arib-std-b67", "yuv420p10le"}, {"arib-std-b67", "yuv444p"}};

    need_reader("heif");
    need_program("ffmpeg");
    write_picture("x.png", orange);
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (shell(FFMPEG "-i x.png -vf "
                         "format=gbrp,zscale=tin=bt709:pin=bt709:min=gbr:rin=pc:t=%s:p=bt2020:m="
                         "bt2020nc:r=pc:npl=203,format=%s "
                         "-color_trc %s -color_primaries bt2020 -colorspace bt2020nc -color_range "
                         "pc -crf 0 x.avif",
                  kinds[i][0], kinds[i][1], kinds[i][0])
                .status)
            cr_skip_test("this needs an ffmpeg with zimg that writes AVIF");
        expect_decoded("x.avif", orange, 4, "");
    }
    cr_assert_lt(batch_of("data.size=1 data.tone_map=no").values[0], 180);
}

Test(formats, heic_comes_upright)
{
    const picture upright = corner_picture(1, 10), stored = blank_picture(96, 64, 1);

    need_reader("heif");
    need_program("heif-enc");
    for (int y = 0; y < 96; y++)
        for (int x = 0; x < 64; x++)
            *pixel(stored, y, x) = *pixel(upright, x, 95 - y);
    write_picture("turned.png", stored);
    succeeds("heif-enc -q 100 -o turned.heic turned.png");
    patch("turned.heic", "pixi", 0, "irot\3", 5); /* a property that it can spare becomes a turn */
    expect_decoded("turned.heic", upright, 4, "");
}

/* FFmpeg writes each frame as a patch over the one before. */
Test(formats, a_gif_is_its_first_frame_or_a_clip)
{
    enum { FRAMES = 6, SIDE = 32, VALUES_IN_FRAME = 3 * SIDE * SIDE };
    size_t size;

    need_reader("gif");
    need_program("ffmpeg");
    succeeds(FFMPEG "-f lavfi -i testsrc=s=32x32:r=5 -frames:v 6 x.gif && " FFMPEG
                    "-i x.gif -fps_mode passthrough -f rawvideo -pix_fmt rgb24 frames.rgb");
    uint8_t *frames = (uint8_t *)read_bytes("frames.rgb", &size);

    cr_assert(size == (size_t)FRAMES * VALUES_IN_FRAME &&
              memcmp(frames, frames + VALUES_IN_FRAME, VALUES_IN_FRAME) != 0);
    expect_decoded("x.gif", (picture){SIDE, SIDE, 3, frames}, 0, "");
    for (int cache = 0; cache <= 1; cache++) {
        const floats clip = batch_of(
            text("data.size=32 data.frames=6 data.clip_readers= data.cache_mib=%d", cache));

        cr_assert_eq(clip.count, size);
        for (size_t i = 0; i < size; i++)
            cr_assert(clip.values[i % 3 * (size / 3) + i / 3] == frames[i]);
    }
    fails(1, "x.gif: truncated or damaged GIF",
          "truncate -s 900 set/a/x.gif; runner train tiny.ini " PLAIN);
}

Test(formats, a_gif_may_have_a_clear_colour)
{
    need_reader("gif");
    /* Two pixels: the indices 0, which is clear, and 1. */
    succeeds("printf 'GIF89a\\2\\0\\1\\0\\200\\0\\0\\0\\0\\0\\7\\7\\7!\\371\\4\\1\\0\\0\\0\\0"
             ",\\0\\0\\0\\0\\2\\0\\1\\0\\0\\2\\2D\\12\\0;' >x.gif");
    expect_decoded("x.gif", (picture){1, 2, 1, (uint8_t[]){255, 7}}, 0, "");
}

Test(formats, an_animated_webp_is_its_first_frame)
{
    const picture first = noise_picture(6, 8, 3, 1);

    need_feature("webp");
    need_program("ffmpeg");
    write_picture("1.png", first);
    write_picture("2.png", noise_picture(6, 8, 3, 2));
    if (shell(FFMPEG "-i %%d.png -c:v libwebp_anim -lossless 1 -pix_fmt bgra x.webp").status)
        cr_skip_test("this ffmpeg cannot write WebP");
    expect_decoded("x.webp", first, 0, "");
    assert_has(read_file(".err"), "only the first is read");
}

Test(formats, the_user_is_told_once_that_animations_lose_their_frames)
{
    need_reader("gif");
    need_program("ffmpeg");
    succeeds("mkdir -p still/a set/a; " FFMPEG
             "-f lavfi -i testsrc=s=8x8:r=3:d=1 -f apng set/a/x.png set/a/x.gif "
             "-frames 1 -f apng still/a/x.png -frames 1 still/a/x.gif");
    batch_of("data.size=8 data.train=still run.dir=run");
    assert_lacks(read_file(".err"), "only the first");
    assert_has(succeeds("runner predict run/last.safetensors set/a/x.png").err, "only the first");
    assert_has(succeeds("runner predict run/last.safetensors set/a/x.gif").err, "only the first");
    batch_of("data.size=8 data.val=set");
    cr_assert_eq(occurrences(read_file(".err"), "only the first"), 1);
}

Test(formats, a_png_needs_no_end_chunk)
{
    const picture image = noise_picture(5, 7, 3, 0);

    write_picture("x.png", image);
    succeeds("truncate -s -12 x.png");
    expect_decoded("x.png", image, 0, "");
}

/* A copy of the program finds the plugins and configs in uninstalled/ beside it. */
Test(formats, a_build_without_a_reader_names_it_and_otherwise_works)
{
    const char *const lean = "lean/runner train tiny.ini " PLAIN "data.size=8";

    succeeds("mkdir -p lean/uninstalled/plugins && cp $BUILD/runner lean && cd lean/uninstalled && "
             "ln -s $SOURCE/configs . && ln -s $BUILD/plugins/.libs/*.so plugins && "
             "rm -f plugins/heif.so plugins/gif.so plugins/pnm.so");
    write_photos("set", "ab", 2, 1);
    assert_lacks(succeeds("%s", lean).err, "heif");
    write_bytes("set/a/x.HEIC",
                "\0\0\0\x0c"
                "ftypheic",
                12);
    fails(1, "x.HEIC: its format cannot be read: no reader named 'heif'", "%s", lean);
    assert_has(read_file(".err"), "built without libheif");
}

Test(formats, a_fifo_or_a_device_is_refused_at_once)
{
    const char *const limit = "timeout -s KILL 60 runner";

    write_photos("set", "ab", 1, 1);
    batch_of("data.size=8 run.dir=run");
    succeeds(
        "mkfifo pipe.jpg; ln -s /dev/zero zero.jpg; printf 'pipe.jpg a\\nzero.jpg b\\n' >list.txt");
    fails(1, "pipe.jpg: not a regular file", "%s predict run/last.safetensors pipe.jpg", limit);
    fails(1, "zero.jpg: not a regular file", "%s predict run/last.safetensors set zero.jpg", limit);
    fails(1, "pipe.jpg", "%s train tiny.ini " PLAIN "data.train=list.txt", limit);
    assert_has(exits(1, "%s check-data tiny.ini data.val= data.train=list.txt", limit).out,
               "pipe.jpg");
}
