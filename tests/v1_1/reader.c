/* A reader that uses all that ABI 1.1 adds. Its files are the word "ramp". As a picture, that is
 * two rows of 12 bits, of which the second is transparent. As a video, it lasts three seconds. */
#include "plugins.h"

#include <runner/reader.h>

#include <string.h>

enum { WIDTH = 4, FRAMES = 12, RATE = 4, TURNED_RIGHT = 6, GREATEST = 4095 };

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    return size >= 4 && memcmp(start, "ramp", 4) == 0;
}

static rn_status decode(rn_reader *reader, const uint8_t *file, uint64_t size, rn_sample *sample)
{
    const rn_decoding *decoding = sample->decoding;
    rn_raster raster = {.height = 2,
                        .width = WIDTH,
                        .channels = 2,
                        .colours = 1,
                        .alpha = RN_STRAIGHT_ALPHA,
                        .kind = RN_UNSIGNED_VALUES,
                        .value_bytes = 2,
                        .inverted = true,
                        .greatest = GREATEST,
                        .scratch_bytes = sizeof(uint16_t[2][WIDTH][2])};

    EXPECT(reader, accepts(file, size) && reader->host->size >= sizeof *reader->host);
    EXPECT(reader, sample->size >= sizeof *sample && decoding->size >= sizeof *decoding);
    EXPECT(reader, decoding->tone_map && decoding->page_bands && !decoding->stretch_range);
    RN_TRY(rn_check_size(reader, sample, 100, 100));
    RN_TRY(rn_make_raster(reader, sample, &raster));
    uint16_t(*values)[2] = raster.scratch;

    for (int i = 0; i < 2 * WIDTH; i++) {
        values[i][0] = GREATEST / 5;
        values[i][1] = i < WIDTH ? GREATEST : 0;
    }
    memcpy(raster.data, raster.scratch, raster.scratch_bytes);
    sample->orientation = TURNED_RIGHT;
    return RN_OK;
}

static rn_status open_clip(rn_reader *reader, const char *path, rn_clip *clip)
{
    (void)reader, (void)path;
    clip->frames = FRAMES;
    return RN_OK;
}

static rn_status read_frame(rn_reader *reader, const rn_clip *clip, int64_t index,
                            rn_sample *sample)
{
    EXPECT(reader, index < clip->frames);
    RN_TRY(rn_make_pixels(reader, sample, 1, WIDTH, WIDTH, 1));
    memset(sample->pixels.data, (int)(20 * index), (size_t)WIDTH * WIDTH);
    return RN_OK;
}

static void close_clip(rn_reader *reader, rn_clip *clip)
{
    (void)reader, (void)clip;
}

static rn_status open_stream(rn_reader *reader, const char *path, rn_clip *clip)
{
    (void)path;
    EXPECT(reader, clip->size >= sizeof *clip && clip->frames == 0);
    return RN_OK;
}

static rn_status advance(rn_reader *reader, rn_clip *clip, rn_sample *sample, double *end)
{
    clip->frames += clip->frames < FRAMES;
    *end = (double)clip->frames / RATE;
    return rn_check_size(reader, sample, WIDTH, WIDTH);
}

static rn_status measure(rn_reader *reader, const char *path, double enough, double *seconds)
{
    (void)reader, (void)path, (void)enough;
    *seconds = (double)FRAMES / RATE;
    return RN_OK;
}

RN_READER(ramp, 0, .summary = "A deep picture, or a stream of flat frames.", .extensions = "ramp",
          .accepts = accepts, .decode = decode, .open_clip = open_clip, .read_frame = read_frame,
          .close_clip = close_clip, .open_stream = open_stream, .advance = advance,
          .measure = measure);
