#include "core/data/readers.h"

#include "core/base/files.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SNIFFED_BYTES = 64, MAX_FILE_BYTES = 1 << 30, MAX_CHANNELS = 64 };

static const rn_reader_host host = {sizeof host, explain, make_pixels};

canvas canvas_for(const data_settings *settings)
{
    return (canvas){.sample.size = sizeof(rn_sample), .max_pixels = settings->max_pixels};
}

void canvas_free(canvas *canvas)
{
    free(canvas->memory);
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
    const size_t size = (size_t)(frames * height * width * channels);

    if (size > self->capacity) {
        free(self->memory);
        self->capacity = 0;
        NEED(self->memory = malloc(size));
        self->capacity = size;
    }
    sample->pixels = (rn_pixels){self->memory, frames, height, width, channels};
    return RN_OK;
}

static rn_status load_readers(readers *self, size_t count)
{
    config *config = self->config;

    while (self->loaded.count < count) {
        reader *fresh = NEW(&config->pool, 1, reader);
        const module *module;

        NEED(fresh);
        TRY_IN(config_open_plugin(config, RN_KIND_READER,
                                  config->data.readers.items[self->loaded.count], &module,
                                  &fresh->handle.state),
               "data.readers");
        fresh->handle.host = &host;
        fresh->calls = &module->reader;
        APPEND(&config->pool, self->loaded, fresh);
    }
    return RN_OK;
}

rn_status load_all_readers(readers *self)
{
    return load_readers(self, (size_t)self->config->data.readers.count);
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

bool has_sample_extension(const readers *self, const char *path)
{
    const char *dot = strrchr(path, '.');

    EACH(candidate, self->loaded) {
        const char *extensions = (*candidate)->calls->extensions;

        if (dot && extensions && position_in(extensions, dot + 1) >= 0)
            return true;
    }
    return false;
}

bool has_sample_content(const readers *self, const char *path)
{
    uint8_t start[SNIFFED_BYTES];
    size_t size = 0;

    return sniff(path, start, &size) == RN_OK && decoder_for(self, start, size);
}

static rn_status decode(const readers *self, pool *scratch, const char *path, canvas *canvas)
{
    char *content;
    size_t size;

    TRY(read_file(scratch, path, MAX_FILE_BYTES, &content, &size));
    reader *decoder = decoder_for(self, (uint8_t *)content, size);

    if (!decoder)
        return fail("%s: %s", path,
                    size ? "not a picture in any known format" : "the file is empty");
    *current_activity() = (activity){"reader", decoder->calls->name, path};
    const rn_status status =
        decoder->calls->decode(&decoder->handle, (uint8_t *)content, size, &canvas->sample);

    current_activity()->name = NULL;
    return status == RN_OK ? RN_OK : fail("%s: %s", path, reason());
}

rn_status decode_file(const readers *self, const char *path, canvas *canvas)
{
    pool scratch = {0};
    const rn_status status = decode(self, &scratch, path, canvas);

    pool_free(&scratch);
    return status;
}
