#include "frames.h"

#include <runner/random.h>

#include <arpa/inet.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

enum { RANDOM_READS = 40 };

static const rn_reader_descriptor *calls;
static char reason[256];

PRINTF(1) static void explain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
}

static rn_status check_size(rn_sample *sample, int64_t height, int64_t width)
{
    (void)sample;
    return height * width > 1 << 20 ? RN_FAILED : RN_OK;
}

static rn_status make_pixels(rn_sample *sample, int64_t frames, int64_t height, int64_t width,
                             int64_t channels)
{
    free(sample->pixels.data);
    sample->pixels = (rn_pixels){malloc((size_t)(frames * height * width * channels)), frames,
                                 height, width, channels};
    return sample->pixels.data ? RN_OK : RN_FAILED;
}

static rn_status make_raster(rn_sample *sample, rn_raster *raster)
{
    RN_TRY(make_pixels(sample, 1, raster->height, raster->width, raster->channels));
    raster->data = sample->pixels.data;
    return RN_OK;
}

static const rn_reader_host host = {sizeof host, explain, make_pixels, make_raster, check_size};
static rn_reader reader = {.host = &host};

void need_ffmpeg(void)
{
    if (!exists(BUILD_TREE "/plugins/video.la") || shell("command -v ffmpeg").status != 0)
        cr_skip_test("this needs FFmpeg");
    /* FFmpeg 4 has only the one name, and FFmpeg 9 only the other. */
    setenv("FPS_MODE", shell("ffmpeg -h long | grep -qe -fps_mode").status ? "-vsync" : "-fps_mode",
           true);
}

void load_clip_reader(const char *name)
{
    need_ffmpeg();
    if (!exists(text(BUILD_TREE "/plugins/%s.la", name)))
        cr_skip_test("this build lacks the reader %s", name);
    void *module = dlopen(text(BUILD_TREE "/plugins/.libs/%s.so", name), RTLD_NOW);

    cr_assert(module, "%s", dlerror());
    calls = dlsym(module, "rn_plugin");
}

bool open_film(film *self, const char *path)
{
    *self = (film){.sample = {.size = sizeof self->sample, .decoding = &self->decoding},
                   .decoding.size = sizeof self->decoding,
                   .clip.size = sizeof self->clip};
    return calls->open_clip(&reader, path, &self->clip) == RN_OK;
}

bool read_film_with_alpha(film *self, int64_t index)
{
    return calls->read_frame(&reader, &self->clip, index, &self->sample) == RN_OK;
}

bool read_film(film *self, int64_t index)
{
    rn_pixels *frame = &self->sample.pixels;

    if (!read_film_with_alpha(self, index))
        return false;
    for (int64_t i = 0; frame->channels == 4 && i < frame->height * frame->width; i++)
        memmove(frame->data + 3 * i, frame->data + 4 * i, 3);
    return true;
}

size_t frame_size(const film *self)
{
    return (size_t)(self->sample.pixels.height * self->sample.pixels.width * 3);
}

void close_film(film *self)
{
    calls->close_clip(&reader, &self->clip);
    free(self->sample.pixels.data);
}

static uint64_t hash_of(const uint8_t *bytes, size_t size)
{
    uint64_t hash = 1;

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    return hash;
}

/* 0 if it cannot be read. */
static uint64_t hash_of_frame(film *self, int64_t index)
{
    return read_film(self, index) ? hash_of(self->sample.pixels.data, frame_size(self)) : 0;
}

/* Jumps, short steps forward, and a new start now and then. */
static const char *compare_at_random(const char *path, const uint64_t *due, int seed)
{
    rn_random random = rn_random_for(seed, "reads", 0, 0);
    const char *fault = NULL;
    int64_t index = 0;
    film video;

    cr_assert(open_film(&video, path));
    for (int i = 1; i <= RANDOM_READS && !fault; i++) {
        index = (index + rn_below(&random, i % 2 ? video.clip.frames : 4)) % video.clip.frames;
        if (hash_of_frame(&video, index) != due[index])
            fault = text("frame %d differs when read out of order", (int)index);
        if (i % 16 == 0) {
            close_film(&video);
            cr_assert(open_film(&video, path));
        }
    }
    close_film(&video);
    return fault;
}

static const char *compare_in_order(film *video, const uint8_t *frames, size_t size,
                                    uint64_t *hashes)
{
    for (int i = 0; i < video->clip.frames; i++) {
        if (!(hashes[i] = hash_of_frame(video, i)))
            return text("%s", reason);
        if (size != (size_t)video->clip.frames * frame_size(video))
            return text("%d frames for %zu", (int)video->clip.frames, size / frame_size(video));
        if (hashes[i] != hash_of(frames + (size_t)i * frame_size(video), frame_size(video)))
            return text("frame %d is not ffmpeg's", i);
        if (video->clip.times[i + 1] <= video->clip.times[i])
            return text("frame %d takes no time", i);
    }
    return NULL;
}

const char *compare_with_ffmpeg(const char *path, const char *turn, int seed)
{
    const bool is_decodable =
        shell(FFMPEG
              "-max_error_rate 1 -threads 1 -noautorotate -i %s -an $FPS_MODE passthrough -f "
              "rawvideo "
              "-vf scale=flags=bilinear+accurate_rnd+full_chroma_int,format=rgb24,%s due.rgb",
              path, turn)
            .status == 0;
    size_t size = 0;
    const char *frames = is_decodable ? read_bytes("due.rgb", &size) : NULL;
    film video;

    if (!open_film(&video, path))
        return size ? text("%s", reason) : NULL;
    uint64_t *hashes = lasting((size_t)video.clip.frames * sizeof *hashes);
    const char *fault = size ? compare_in_order(&video, (const uint8_t *)frames, size, hashes)
                        : read_film(&video, 0) ? "ffmpeg finds no frames"
                                               : NULL;

    close_film(&video);
    return fault ? fault : compare_at_random(path, hashes, seed);
}

void write_damaged(const char *path, const char *copy, int seed)
{
    rn_random random = rn_random_for(seed, "damage", 0, 0);
    size_t size;
    char *bytes = read_bytes(path, &size);

    for (int64_t hits = 1 + rn_below(&random, 40); hits > 0; hits--)
        bytes[size / 10 + (size_t)rn_below(&random, (int64_t)size * 7 / 10)] ^= 0x55;
    write_bytes(copy, bytes, size);
}

const char *compare_when_damaged(const char *path, int seed)
{
    const char *damaged = text("damaged-%d-%s", seed, path);
    film video;

    write_damaged(path, damaged, seed);
    if (!open_film(&video, damaged))
        return NULL;
    uint64_t *hashes = lasting((size_t)video.clip.frames * sizeof *hashes);

    for (int64_t i = 0; i < video.clip.frames; i++)
        hashes[i] = hash_of_frame(&video, i);
    close_film(&video);
    const char *fault = compare_at_random(damaged, hashes, seed);

    return fault ? text("once damaged, %s", fault) : NULL;
}

void set_edits(const char *path, const int edits[4])
{
    const uint32_t usual_speed = 1 << 16;
    uint32_t table[6], count;
    size_t size;
    char *file = read_bytes(path, &size), *list = memmem(file, size, "elst", 4);

    cr_assert(list);
    memcpy(&count, list + 8, sizeof count);
    cr_assert_eq(ntohl(count), 2);
    for (size_t i = 0; i < 2; i++) {
        table[3 * i] = htonl((uint32_t)edits[2 * i + 1]);
        table[3 * i + 1] = htonl((uint32_t)edits[2 * i]);
        table[3 * i + 2] = htonl(usual_speed);
    }
    memcpy(list + 12, table, sizeof table);
    write_bytes(path, file, size);
}
