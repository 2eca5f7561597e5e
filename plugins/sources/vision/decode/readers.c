#include "readers.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SNIFFED_BYTES = 64 };

/* Known without a reader, so that a run that has none for them can say so. */
static const char usual_videos[] = "mp4, m4v, mov, avi, mkv, webm, mpg, mpeg";

static const struct optional_reader {
    const char *name, *extensions;
} optional_readers[] = {
    {"heif", "heic, heif, hif, avif"}, {"gif", "gif"}, {"pnm", "pbm, pgm, ppm, pnm"}};

static const rn_reader_host host = {sizeof host, explain, make_pixels, make_raster,
                                    check_pixel_limit};

readers readers_for(rn_source *source, data_settings *settings, listener *listener)
{
    return (readers){
        .source = source, .settings = settings, .pool = source->pool, .listener = listener};
}

static rn_status load_reader(readers *self, const char *name)
{
    reader *fresh = NEW(self->pool, 1, reader);
    const rn_descriptor *descriptor;

    NEED(fresh);
    TRY(self->source->host->open_plugin(self->source, RN_KIND_READER, name, &descriptor,
                                        &fresh->handle.state));
    fresh->handle.host = &host;
    fresh->calls = (const rn_reader_descriptor *)descriptor;
    APPEND(self->pool, self->loaded, fresh);
    return RN_OK;
}

static const struct optional_reader *optional_named(const char *name)
{
    for (size_t i = 0; i < COUNT(optional_readers); i++)
        if (same(name, optional_readers[i].name))
            return &optional_readers[i];
    return NULL;
}

static rn_status load_next_reader(readers *self)
{
    const char *name = self->settings->readers.items[self->tried];
    const rn_status status = load_reader(self, name);

    if (status == RN_OK || !optional_named(name))
        return status;
    APPEND(self->pool, self->absent,
           (absent_reader){optional_named(name), pool_format(self->pool, "%s", reason())});
    NEED(LAST(self->absent).reason);
    return RN_OK;
}

static rn_status load_readers(readers *self, size_t count)
{
    for (; self->tried < count; self->tried++)
        TRY_IN(load_next_reader(self), "data.readers");
    return RN_OK;
}

static size_t count_main_readers(const readers *self)
{
    const rn_texts names = self->settings->readers;
    size_t count = (size_t)names.count;

    while (count && optional_named(names.items[count - 1]))
        count--;
    return count;
}

rn_status load_main_readers(readers *self)
{
    NEED(self->budget || (self->budget = budget_new(self->pool)));
    return load_readers(self, count_main_readers(self));
}

rn_status load_all_readers(readers *self)
{
    const data_settings *data = self->settings;

    if (self->has_all)
        return RN_OK;
    TRY(load_main_readers(self));
    TRY(load_readers(self, (size_t)data->readers.count));
    EACH(name, data->clip_readers)
        if (data->frames && load_reader(self, *name) != RN_OK && !self->missing)
            NEED(self->missing = pool_format(self->pool, "%s", reason()));
    self->has_all = true;
    return RN_OK;
}

bool is_news(readers *self, const char *notice)
{
    const char **told = (self->original ? self->original : self)->told;

    for (int i = 0; i < MAX_NOTICES && !(told[i] && same(told[i], notice)); i++)
        if (!told[i]) {
            told[i] = notice;
            return true;
        }
    return false;
}

static bool is_special(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* To open a FIFO or to read a device could take for ever. */
static rn_status open_sample(const char *path, int *file)
{
    if (is_special(path))
        return fail("%s: not a regular file", path);
    *file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return *file < 0 ? fail_errno("open", path) : RN_OK;
}

static rn_status sniff(const char *path, uint8_t start[SNIFFED_BYTES], size_t *size)
{
    int file;

    TRY(open_sample(path, &file));
    const ssize_t got = read(file, start, SNIFFED_BYTES);

    *size = (size_t)MAX(0, got);
    close(file);
    return RN_OK;
}

rn_status find_set_reader(readers *self, const char *path, reader **found)
{
    uint8_t start[SNIFFED_BYTES];
    size_t size = 0;

    *found = NULL;
    /* It may be a list that comes through a pipe, and must keep its first bytes. */
    if (is_special(path))
        return RN_OK;
    TRY(sniff(path, start, &size));
    /* No optional reader opens a set. */
    for (size_t count = 1; count <= count_main_readers(self) && !*found; count++) {
        TRY(load_readers(self, count));
        for (size_t i = 0; i < MIN(count, self->loaded.count) && !*found; i++) {
            reader *candidate = self->loaded.items[i];

            if (candidate->calls->open_set && candidate->calls->accepts(start, size))
                *found = candidate;
        }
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

rn_status load_readers_for(readers *self, const char *path)
{
    uint8_t start[SNIFFED_BYTES];
    size_t size = 0;

    TRY(load_main_readers(self));
    if (self->has_all || self->settings->frames)
        return load_all_readers(self);
    return sniff(path, start, &size) == RN_OK && decoder_for(self, start, size)
               ? RN_OK
               : load_all_readers(self);
}

static bool has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(path, '.');

    return dot && extensions && position_in(extensions, dot + 1) >= 0;
}

static const absent_reader *absent_reader_for(const readers *self, const char *path)
{
    EACH(absent, self->absent)
        if (has_extension(path, absent->about->extensions))
            return absent;
    return NULL;
}

/* For a file that no reader takes. */
static rn_status refuse_format(const readers *self, const char *path, const char *expected)
{
    const absent_reader *absent = absent_reader_for(self, path);

    if (absent)
        return fail("%s: its format cannot be read: %s", path, absent->reason);
    return fail("%s: not %s in any known format", path, expected);
}

bool has_picture_extension(const readers *self, const char *path)
{
    EACH(candidate, self->loaded)
        if ((*candidate)->calls->decode && has_extension(path, (*candidate)->calls->extensions))
            return true;
    return absent_reader_for(self, path);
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
    if (!self->settings->frames && has_picture_extension(self, path))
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

static rn_status choose_clip_reader(const readers *self, const char *path, const uint8_t *start,
                                    size_t size, reader **found)
{
    *found = size ? clip_reader_for(self, path, start, size) : NULL;
    if (*found || !size || decoder_for(self, start, size))
        return RN_OK;
    if (self->missing && !absent_reader_for(self, path))
        return fail("%s: videos cannot be read, as by a runner built without FFmpeg: %s", path,
                    self->missing);
    return refuse_format(self, path, "a video or a picture");
}

rn_status find_clip_reader(const readers *self, const char *path, reader **found)
{
    uint8_t start[SNIFFED_BYTES];
    size_t size = 0;

    TRY(sniff(path, start, &size));
    return choose_clip_reader(self, path, start, size, found);
}

rn_status find_loaded_clip_reader(const readers *self, const char *name, const canvas *canvas,
                                  reader **found)
{
    return choose_clip_reader(self, name, canvas->file.bytes, MIN(canvas->file.size, SNIFFED_BYTES),
                              found);
}

static rn_status load(const char *path, int file, canvas *canvas)
{
    struct stat status;

    if (fstat(file, &status) != 0)
        return fail_errno("read", path);
    if (status.st_size > (off_t)MAX_FILE_MIB << 20)
        return fail("%s is larger than the limit of %d MiB", path, MAX_FILE_MIB);
    if (!status.st_size)
        return fail("%s: the file is empty", path);
    TRY_IN(canvas_load(canvas, file, (size_t)status.st_size), "cannot read %s", path);
    return RN_OK;
}

static rn_status refuse_video(const char *path)
{
    return fail("%s: a video needs a model of clips, and data.frames is not set", path);
}

rn_status decode_file(const readers *self, const char *path, canvas *canvas)
{
    int file;

    if (!self->settings->frames && has_video_extension(self, path) &&
        !has_sample_content(self, path))
        return refuse_video(path);
    TRY(open_sample(path, &file));
    const rn_status status = load(path, file, canvas);

    close(file);
    TRY(status);
    return decode_loaded(self, path, canvas);
}

rn_status decode_loaded(const readers *self, const char *name, canvas *canvas)
{
    reader *decoder = decoder_for(self, canvas->file.bytes, canvas->file.size);

    if (!decoder && !self->settings->frames && has_video_extension(self, name))
        return refuse_video(name);
    if (!decoder)
        return refuse_format(self, name, "a picture");
    canvas->decoding.least_side = self->least_side ? MAX(self->least_side, canvas->least_side) : 0;
    return reader_decode(decoder, name, canvas);
}
