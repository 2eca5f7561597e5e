/* Has a reader read one file, in each way that it can: as a picture, a set or a clip. */
#include "../vision.h"

#include "core/base/files.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { SNIFFED_BYTES = 64, MOST_ITEMS = 12, THREADS = 3, CUTS = 8 };
enum { PICTURE, SET, CLIP, WAYS };

static const char *const first_callbacks[WAYS] = {"decode", "open_set", "open_clip"};

/* The host's calls reach the reader through the stand-ins below, which have no context. */
static struct {
    readers *readers;
    reader *reader;
    const rn_reader_descriptor *calls;
    const rn_reader_host *host;
    size_t cut_at; /* a picture's bytes past this are withheld */
} tried = {.cut_at = SIZE_MAX};

static _Thread_local uint8_t filler;

/* Pixels that the reader leaves alone then differ from one thread to the next. */
static rn_status make_filled_pixels(rn_sample *sample, int64_t frames, int64_t height,
                                    int64_t width, int64_t channels)
{
    TRY(tried.host->make_pixels(sample, frames, height, width, channels));
    memset(sample->pixels.data, filler, (size_t)(frames * height * width * channels));
    return RN_OK;
}

static rn_status make_filled_raster(rn_sample *sample, rn_raster *raster)
{
    TRY(tried.host->make_raster(sample, raster));
    memset(
        raster->data, filler,
        (size_t)(raster->height * raster->width * raster->channels * MAX(1, raster->value_bytes)));
    return RN_OK;
}

/* A copy that ends where readable memory does, so that reading past it crashes. It lasts as long as
 * this process. */
static const uint8_t *fenced_copy(const uint8_t *bytes, size_t size)
{
    const size_t page = (size_t)getpagesize(), room = roundup(size, page);
    uint8_t *start =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (start == MAP_FAILED || mprotect(start + room, page, PROT_NONE) != 0)
        return NULL;
    return memcpy(start + room - size, bytes, size);
}

static bool is_accepted(const uint8_t *bytes, size_t size)
{
    const activity outer = *current_activity();
    const uint8_t *start = fenced_copy(bytes, MIN(size, SNIFFED_BYTES));

    *current_activity() = (activity){"reader", tried.calls->name, "accepts"};
    const bool accepted = start && tried.calls->accepts(start, MIN(size, SNIFFED_BYTES));

    *current_activity() = outer;
    return accepted;
}

static int32_t accept_all(const uint8_t *start, uint64_t size)
{
    (void)start, (void)size;
    return true;
}

static rn_status decode_fenced(rn_reader *reader, const uint8_t *file, uint64_t size,
                               rn_sample *sample)
{
    const uint8_t *copy = fenced_copy(file, MIN(size, tried.cut_at));

    NEED(copy);
    return tried.calls->decode(reader, copy, MIN(size, tried.cut_at), sample);
}

static rn_status open_reader(vision *vision)
{
    static rn_reader_descriptor stand_in;
    static rn_reader_host host;

    tried.readers = &vision->readers;
    TRY(load_all_readers(tried.readers));
    tried.reader = tried.readers->loaded.items[0];
    stand_in = *(tried.calls = tried.reader->calls);
    stand_in.accepts = accept_all;
    stand_in.decode = stand_in.decode ? decode_fenced : NULL;
    host = *(tried.host = tried.reader->handle.host);
    host.make_pixels = make_filled_pixels;
    host.make_raster = make_filled_raster;
    tried.reader->calls = &stand_in;
    tried.reader->handle.host = &host;
    return RN_OK;
}

static bool has_way(int way)
{
    return way == PICTURE ? tried.calls->decode != NULL
           : way == SET   ? tried.calls->open_set != NULL
                          : tried.calls->open_clip != NULL;
}

/* To refuse a file is no fault. The host names the reader only where that has broken a rule. */
static bool broke_a_rule(void)
{
    char named[NAME_MAX];

    snprintf(named, sizeof named, "reader '%s' ", tried.calls->name);
    return strstr(reason(), named);
}

/* One thread's reading of a file. */
typedef struct reading {
    int way;
    const char *path;
    const rn_set *set;
    uint8_t filler;
    uint64_t hash; /* of all the pixels */
    rn_status status;
    char reason[REASON_SIZE];
} reading;

static uint64_t hash_of(const rn_pixels *pixels, uint64_t seed)
{
    const int64_t size = pixels->frames * pixels->height * pixels->width * pixels->channels;

    return XXH3_64bits_withSeed(pixels->data, (size_t)size, seed + (uint64_t)pixels->width);
}

/* Up to MOST_ITEMS of them are read, from the first to the last. */
static int64_t spread(int64_t position, int64_t count)
{
    const int64_t gaps = MAX(1, MIN(count, MOST_ITEMS) - 1);

    return (count - 1) / gaps * position + (count - 1) % gaps * position / gaps;
}

static rn_status read_picture(reading *self, canvas *canvas)
{
    TRY(decode_file(tried.readers, self->path, canvas));
    self->hash = hash_of(&canvas->sample.pixels, 0);
    return RN_OK;
}

static rn_status read_members(reading *self, canvas *canvas)
{
    for (int64_t i = 0; i < MIN(self->set->count, MOST_ITEMS); i++) {
        const int64_t index = spread(i, self->set->count);

        if (self->set->labels[index] < 0)
            return fail("reader '%s' gave a label below 0", tried.calls->name);
        TRY(reader_read(tried.reader, self->path, self->set, index, canvas));
        self->hash = hash_of(&canvas->sample.pixels, self->hash);
    }
    return RN_OK;
}

static rn_status read_frames(reading *self, const rn_clip *clip, canvas *canvas)
{
    const rn_pixels *frame = &canvas->sample.pixels;

    TRY(reader_read_frame(tried.reader, self->path, clip, 0, canvas));
    const rn_pixels first = *frame;
    const uint64_t first_hash = self->hash = hash_of(frame, 0);

    for (int64_t i = 1; i < MIN(clip->frames, MOST_ITEMS); i++) {
        TRY(reader_read_frame(tried.reader, self->path, clip, spread(i, clip->frames), canvas));
        if (frame->height != first.height || frame->width != first.width ||
            frame->channels != first.channels)
            return fail("reader '%s' gave frames of different sizes", tried.calls->name);
        self->hash = hash_of(frame, self->hash);
    }
    if (clip->frames == 1)
        return RN_OK;
    TRY(reader_read_frame(tried.reader, self->path, clip, 0, canvas));
    if (hash_of(frame, 0) != first_hash)
        return fail("reader '%s' gave other pixels on a return to frame 0", tried.calls->name);
    return RN_OK;
}

static rn_status read_clip(reading *self, canvas *canvas)
{
    rn_clip clip;

    TRY(reader_open_clip(tried.reader, self->path, self->path, &clip));
    const rn_status status = read_frames(self, &clip, canvas);

    reader_close_clip(tried.reader, self->path, &clip);
    return status;
}

static void *read_through(void *context)
{
    static rn_status (*const readers[WAYS])(reading *, canvas *) = {read_picture, read_members,
                                                                    read_clip};
    reading *self = context;
    canvas canvas = canvas_for(tried.readers->settings);

    filler = self->filler;
    self->status = readers[self->way](self, &canvas);
    snprintf(self->reason, sizeof self->reason, "%s", reason());
    canvas_free(&canvas);
    return NULL;
}

static rn_status read_again_on_threads(const reading *first)
{
    static reading again[THREADS];
    pthread_t threads[THREADS];
    int started = 0;

    for (; started < THREADS; started++) {
        again[started] = (reading){
            .way = first->way, .path = first->path, .set = first->set, .filler = UINT8_MAX};
        if (pthread_create(&threads[started], NULL, read_through, &again[started]) != 0)
            break;
    }
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    if (started < THREADS)
        return fail("cannot start a thread");
    for (int i = 0; i < THREADS; i++)
        if (again[i].status != RN_OK)
            return fail("reader '%s' failed on a second reading: %s", tried.calls->name,
                        again[i].reason);
        else if (again[i].hash != first->hash)
            return fail("reader '%s' gave other pixels on a second reading; fill them all, and "
                        "share nothing between threads",
                        tried.calls->name);
    return RN_OK;
}

static rn_status read_as(int way, const char *path, bool is_whole)
{
    rn_set set;
    reading first = {.way = way, .path = path, .set = &set};

    if (way == SET)
        TRY(reader_open_set(tried.reader, path, tried.readers->settings->train_labels, &set));
    read_through(&first);
    const rn_status status =
        first.status == RN_OK && is_whole ? read_again_on_threads(&first) : first.status;

    if (way == SET)
        reader_close_set(tried.reader, path, &set);
    return status;
}

/* A file need not be readable in every way that its reader has, but it must be in one. */
static rn_status read_whole(const char *path, bool only_as_set, json_t *points)
{
    for (int way = 0; way < WAYS; way++) {
        if (!has_way(way) || (only_as_set && way != SET))
            continue;
        if (read_as(way, path, true) == RN_OK)
            json_object_set_new(points, first_callbacks[way], json_true());
        else if (broke_a_rule())
            return RN_FAILED;
    }
    return json_object_size(points) ? RN_OK : RN_FAILED;
}

/* The host may offer a video by its name alone, so a clip need not have been accepted. */
static rn_status read_cut_at(const rn_reader_trial *trial, const uint8_t *start, size_t size)
{
    const bool is_offered = is_accepted(start, size) || size == 0;

    if (truncate(trial->scratch, (off_t)size) != 0)
        return fail_errno("shorten", trial->scratch);
    tried.cut_at = size;
    for (int way = 0; way < WAYS; way++)
        if (has_way(way) && (is_offered || way == CLIP) &&
            read_as(way, way == PICTURE ? trial->path : trial->scratch, false) != RN_OK &&
            broke_a_rule())
            return fail("with the first %zu bytes: %s", size, reason());
    return RN_OK;
}

/* One byte short, at each eighth, and at every length that `accepts` can tell apart. */
static rn_status read_cut_short(const rn_reader_trial *trial, const uint8_t *start, size_t size)
{
    for (size_t cut = size - MIN(size, 1); cut > 0;) {
        TRY(read_cut_at(trial, start, cut));
        const size_t step = MAX(1, size / CUTS);

        cut = cut <= SNIFFED_BYTES ? cut - 1 : MAX(SNIFFED_BYTES, cut - MIN(cut, step));
    }
    return RN_OK;
}

static bool is_video_by_name(const char *path)
{
    const char *dot = strrchr(path, '.'), *extensions = tried.calls->extensions;

    return has_way(CLIP) && dot && extensions && position_in(extensions, dot + 1) >= 0;
}

static rn_status read_start(const char *path, uint8_t start[SNIFFED_BYTES], size_t *size)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return fail("%s is not a regular file", path);
    FILE *file = fopen(path, "rbe");

    if (!file)
        return fail_errno("open", path);
    *size = (size_t)status.st_size;
    const bool is_read = fread(start, 1, SNIFFED_BYTES, file) == MIN(*size, SNIFFED_BYTES);

    fclose(file);
    return is_read ? RN_OK : fail("cannot read %s", path);
}

rn_status vision_try_reader(rn_source *source, const rn_reader_trial *trial, json_t *result)
{
    json_t *points = json_object_get(result, "points");
    uint8_t start[SNIFFED_BYTES];
    size_t size = 0;

    TRY(open_reader(start_source(source)));
    TRY(read_start(trial->path, start, &size));
    switch (trial->task) {
    case RN_READ_WHOLE:
        return is_accepted(start, size) || is_video_by_name(trial->path)
                   ? read_whole(trial->path, false, points)
                   : fail("`accepts` says that the file is not this reader's");
    case RN_READ_WHOLE_IF_A_SET:
        if (has_way(SET) && is_accepted(start, size))
            return read_whole(trial->path, true, points);
        json_object_set_new(result, "declined", json_true());
        return RN_OK;
    default:
        TRY(copy_atomically(trial->scratch, trial->path));
        return trial->task == RN_READ_EMPTY ? read_cut_at(trial, start, 0)
                                            : read_cut_short(trial, start, size);
    }
}
