#include "core/data/readers.h"

#include "core/base/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { SNIFFED_BYTES = 64, MAX_FILE_BYTES = 1 << 30, MAX_CHANNELS = 64, MAX_SIDE = 1000000 };

/* Known without a reader, so that a run that has none for them can say so. */
static const char usual_videos[] = "mp4, m4v, mov, avi, mkv, webm, mpg, mpeg";

static const rn_reader_host host = {sizeof host, explain, make_pixels};

canvas canvas_for(const data_settings *settings)
{
    return (canvas){.sample.size = sizeof(rn_sample),
                    .decoding = {sizeof(rn_decoding), settings->decoding.tone_map},
                    .max_pixels = settings->max_pixels};
}

void canvas_free(canvas *canvas)
{
    free(canvas->memory);
}

rn_status canvas_hold(canvas *self, rn_pixels *pixels)
{
    const size_t size =
        (size_t)(pixels->frames * pixels->height * pixels->width * pixels->channels);

    if (size > self->capacity) {
        free(self->memory);
        self->capacity = 0;
        NEED(self->memory = malloc(size));
        self->capacity = size;
    }
    pixels->data = self->memory;
    return RN_OK;
}

rn_status make_pixels(rn_sample *sample, int64_t frames, int64_t height, int64_t width,
                      int64_t channels)
{
    canvas *self = (canvas *)sample;

    if (frames < 1 || height < 1 || width < 1 || channels < 1 || channels > MAX_CHANNELS)
        return fail("the picture is empty, or has an impossible size");
    if ((double)frames * (double)height * (double)width > (double)self->max_pixels)
        return fail("%" PRId64 " x %" PRId64 " pixels is past data.max_pixels = %" PRId64, width,
                    height, self->max_pixels);
    if (MAX(height, width) > MAX_SIDE)
        return fail("%" PRId64 " x %" PRId64 " pixels is past the limit of %d a side", width,
                    height, MAX_SIDE);
    sample->pixels = (rn_pixels){NULL, frames, height, width, channels};
    return canvas_hold(self, &sample->pixels);
}

static rn_status load_reader(readers *self, const char *name)
{
    config *config = self->config;
    reader *fresh = NEW(&config->pool, 1, reader);
    const module *module;

    NEED(fresh);
    TRY(config_open_plugin(config, RN_KIND_READER, name, &module, &fresh->handle.state));
    fresh->handle.host = &host;
    fresh->calls = &module->reader;
    APPEND(&config->pool, self->loaded, fresh);
    return RN_OK;
}

static rn_status load_readers(readers *self, size_t count)
{
    while (self->loaded.count < count)
        TRY_IN(load_reader(self, self->config->data.readers.items[self->loaded.count]),
               "data.readers");
    return RN_OK;
}

rn_status load_all_readers(readers *self)
{
    const data_settings *data = &self->config->data;

    TRY(load_readers(self, (size_t)data->readers.count));
    if (!data->frames || self->missing || self->loaded.count > (size_t)data->readers.count)
        return RN_OK;
    EACH(name, data->clip_readers)
        if (load_reader(self, *name) != RN_OK)
            NEED(self->missing = pool_format(&self->config->pool, "%s", reason()));
    return RN_OK;
}

static rn_status sniff(const char *path, uint8_t start[SNIFFED_BYTES], size_t *size)
{
    FILE *file = fopen(path, "rbe");

    if (!file)
        return fail_errno("open", path);
    *size = fread(start, 1, SNIFFED_BYTES, file);
    fclose(file);
    return RN_OK;
}

rn_status find_set_reader(readers *self, const char *path, reader **found)
{
    uint8_t start[SNIFFED_BYTES];
    size_t size = 0;

    *found = NULL;
    TRY(sniff(path, start, &size));
    for (size_t i = 0; i < (size_t)self->config->data.readers.count && !*found; i++) {
        TRY(load_readers(self, i + 1));
        const rn_reader_descriptor *calls = self->loaded.items[i]->calls;

        if (calls->open_set && calls->accepts(start, size))
            *found = self->loaded.items[i];
    }
    return RN_OK;
}

static reader *decoder_for(const readers *self, const uint8_t *start, size_t size)
{
    EACH(candidate, self->loaded)
        if ((*candidate)->calls->decode &&
            (*candidate)->calls->accepts(start, MIN(size, SNIFFED_BYTES)))
            return *candidate;
    return NULL;
}

static bool has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(path, '.');

    return dot && extensions && position_in(extensions, dot + 1) >= 0;
}

bool has_picture_extension(const readers *self, const char *path)
{
    EACH(candidate, self->loaded)
        if ((*candidate)->calls->decode && has_extension(path, (*candidate)->calls->extensions))
            return true;
    return false;
}

/* By content, or else by name, so that it can say what is wrong with a damaged file. */
static reader *clip_reader_for(const readers *self, const char *path, const uint8_t *start,
                               size_t size)
{
    reader *by_name = NULL;

    EACH(candidate, self->loaded) {
        const rn_reader_descriptor *calls = (*candidate)->calls;

        if (calls->open_clip && size && calls->accepts(start, size))
            return *candidate;
        if (calls->open_clip && !by_name && has_extension(path, calls->extensions))
            by_name = *candidate;
    }
    return by_name;
}

bool has_video_extension(const readers *self, const char *path)
{
    if (!self->config->data.frames && has_picture_extension(self, path))
        return false;
    return has_extension(path, usual_videos) || clip_reader_for(self, path, NULL, 0);
}

bool has_sample_extension(const readers *self, const char *path)
{
    return has_picture_extension(self, path) || has_video_extension(self, path);
}

bool has_sample_content(const readers *self, const char *path)
{
    uint8_t start[SNIFFED_BYTES];
    size_t size = 0;

    return sniff(path, start, &size) == RN_OK &&
           (decoder_for(self, start, size) || clip_reader_for(self, "", start, size));
}

rn_status find_clip_reader(const readers *self, const char *path, reader **found)
{
    uint8_t start[SNIFFED_BYTES];
    struct stat status;
    size_t size = 0;

    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail("%s: not a regular file", path);
    TRY(sniff(path, start, &size));
    *found = size ? clip_reader_for(self, path, start, size) : NULL;
    if (*found || !size || decoder_for(self, start, size))
        return RN_OK;
    if (self->missing)
        return fail("%s: videos cannot be read, as by a runner built without FFmpeg: %s", path,
                    self->missing);
    return fail("%s: not a video or a picture in any known format", path);
}

static rn_status decode(const readers *self, pool *scratch, const char *path, canvas *canvas)
{
    char *content;
    size_t size;

    if (!self->config->data.frames && has_video_extension(self, path) &&
        !has_sample_content(self, path))
        return fail("%s: a video needs a model of clips, and data.frames is not set", path);
    TRY(read_file(scratch, path, MAX_FILE_BYTES, &content, &size));
    reader *decoder = decoder_for(self, (uint8_t *)content, size);

    if (!decoder)
        return fail("%s: %s", path,
                    size ? "not a picture in any known format" : "the file is empty");
    return reader_decode(decoder, path, content, size, canvas);
}

rn_status decode_file(const readers *self, const char *path, canvas *canvas)
{
    pool scratch = {0};
    const rn_status status = decode(self, &scratch, path, canvas);

    pool_free(&scratch);
    return status;
}
