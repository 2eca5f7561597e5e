/* The gif reader, which takes GIF clips before FFmpeg can, against the ffmpeg program. */
#include "clips.h"
#include "frames.h"

#include <runner/random.h>

#include <stdio.h>

SUITE(gif_clips);

enum { HEIGHT = 19, WIDTH = 23, FRAME_BYTES = HEIGHT * WIDTH * 4, FRAMES = 12, FILES = 12 };
/* With 128 colours a code is a byte, as long as the table of codes is cleared often. */
enum { COLOURS = 128, CLEAR_CODE = COLOURS, END_CODE, HAS_PALETTE = 0x86, INTERLACED = 0x40 };

#define PUT(file, ...) fwrite((uint8_t[]){__VA_ARGS__}, 1, sizeof((uint8_t[]){__VA_ARGS__}), file)

static uint8_t draw(rn_random *random, int limit)
{
    return (uint8_t)rn_below(random, limit);
}

static void write_palette(FILE *file, rn_random *random)
{
    for (int i = 0; i < 3 * COLOURS; i++)
        PUT(file, draw(random, 256));
}

/* A patch that may reach past the screen, with any delay, disposal, clear colour and palette.
 * Returns the hundredths of a second for which a browser shows it; FFmpeg's versions differ. */
static int write_patch(FILE *file, rn_random *random, bool needs_palette)
{
    enum { USED_COLOURS = 5 };
    const uint8_t disposal = draw(random, 4), has_clear = draw(random, 2), delay = draw(random, 9);
    const uint8_t clear = draw(random, USED_COLOURS), has_control = draw(random, 6);
    const uint8_t left = draw(random, WIDTH / 2), width = 1 + draw(random, WIDTH);
    const uint8_t top = draw(random, HEIGHT / 2), height = 1 + draw(random, HEIGHT);
    const bool has_palette = needs_palette || draw(random, 2);
    /* FFmpeg jumbles the rows of an interlaced patch that reaches below the screen. */
    const bool is_interlaced = top + height <= HEIGHT && draw(random, 2);

    if (has_control)
        PUT(file, '!', 0xf9, 4, disposal << 2 | has_clear, delay, 0, clear, 0);
    PUT(file, ',', left, 0, top, 0, width, 0, height, 0,
        has_palette * HAS_PALETTE | is_interlaced * INTERLACED);
    if (has_palette)
        write_palette(file, random);
    PUT(file, 7);
    for (int y = 0; y < height; y++) {
        PUT(file, width + 1, CLEAR_CODE);
        for (int x = 0; x < width; x++)
            PUT(file, draw(random, USED_COLOURS));
    }
    PUT(file, 1, END_CODE, 0);
    return has_control && delay > 1 ? delay : 10;
}

/* `ends` gets the place in the file where each frame ends, and `seconds` how long it is shown. */
static void write_gif(const char *path, int seed, long ends[FRAMES], double seconds[FRAMES])
{
    rn_random random = rn_random_for(seed, "gif", 0, 0);
    FILE *file = fopen(path, "wb");
    const bool has_palette = seed % 3;

    cr_assert(file);
    PUT(file, 'G', 'I', 'F', '8', '9', 'a', WIDTH, 0, HEIGHT, 0, has_palette * HAS_PALETTE,
        draw(&random, COLOURS), 0);
    if (has_palette)
        write_palette(file, &random);
    for (int i = 0; i < FRAMES; i++) {
        seconds[i] = write_patch(file, &random, !has_palette) / 100.0;
        ends[i] = ftell(file);
    }
    PUT(file, ';');
    fclose(file);
}

static const uint8_t *frames_by_ffmpeg(const char *path)
{
    size_t size;

    succeeds(FFMPEG "-i %s $FPS_MODE passthrough -f rawvideo -pix_fmt rgba due.rgba", path);
    const char *frames = read_bytes("due.rgba", &size);

    cr_assert_eq(size, (size_t)FRAMES * FRAME_BYTES);
    return (const uint8_t *)frames;
}

/* The colour of a clear pixel means nothing. */
static void check_frame(film *gif, int64_t index, const uint8_t *frames)
{
    const uint8_t *due = frames + index * FRAME_BYTES;

    cr_assert(read_film_with_alpha(gif, index));
    cr_assert(gif->sample.pixels.height == HEIGHT && gif->sample.pixels.width == WIDTH);
    for (int i = 0; i < FRAME_BYTES; i++)
        if ((due[i | 3] || i % 4 == 3) && gif->sample.pixels.data[i] != due[i])
            cr_assert_fail("frame %d differs at byte %d", (int)index, i);
}

Test(gif_clips, every_frame_is_ffmpegs_in_any_order_and_its_time_a_browsers)
{
    rn_random random = rn_random_for(1, "reads", 0, 0);
    long ends[FRAMES];
    double seconds[FRAMES];
    film gif;

    load_clip_reader("gif");
    for (int seed = 0; seed < FILES; seed++) {
        write_gif("x.gif", seed, ends, seconds);
        const uint8_t *frames = frames_by_ffmpeg("x.gif");

        cr_assert(open_film(&gif, "x.gif"));
        cr_assert_eq(gif.clip.frames, FRAMES);
        for (int i = 0; i < FRAMES; i++)
            assert_near(gif.clip.times[i], i ? gif.clip.times[i - 1] + seconds[i - 1] : 0, 1e-9);
        for (int i = 0; i < 3 * FRAMES; i++)
            check_frame(&gif, i < FRAMES ? i : rn_below(&random, FRAMES), frames);
        cr_assert_null(gif.sample.notice);
        close_film(&gif);
    }
}

Test(gif_clips, a_cut_or_damaged_file_gives_the_frames_that_remain)
{
    long ends[FRAMES];
    size_t size;
    film gif;

    load_clip_reader("gif");
    write_gif("x.gif", 1, ends, (double[FRAMES]){0});
    const uint8_t *frames = frames_by_ffmpeg("x.gif");
    char *bytes = read_bytes("x.gif", &size);

    for (long cut = ends[6] + 1; cut < ends[7]; cut += 3) {
        write_bytes("cut.gif", bytes, (size_t)cut);
        cr_assert(open_film(&gif, "cut.gif"));
        cr_assert_eq(gif.clip.frames, 7);
        check_frame(&gif, 6, frames);
        cr_assert(gif.sample.notice, "cut at %ld", cut - ends[6]);
        close_film(&gif);
    }
    /* The last pixel of a frame becomes the code that ends it, too soon. */
    bytes[ends[3] - 4] = (char)END_CODE;
    write_bytes("damaged.gif", bytes, size);
    cr_assert(open_film(&gif, "damaged.gif"));
    check_frame(&gif, 2, frames);
    cr_assert(read_film(&gif, FRAMES - 1) && gif.sample.notice);
    close_film(&gif);

    prepare_clip_model(false);
    assert_has(succeeds("runner predict weights cut.gif").err, "damaged or cut short");
    fails(1, "cut.gif: truncated or damaged GIF",
          "truncate -s %ld cut.gif; runner predict weights cut.gif", ends[0] - 2);
}
