#include "canvas.h"

#include "core/base/text.h"
#include "depth.h"
#include "raster.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_CHANNELS = 64, MAX_SIDE = 1000000, HUNGRY_LIBRARY_BYTES = 16 << 20 };

/* What is large comes from the kernel, since malloc would keep it in every thread's own heap. */
static uint8_t *allocate(size_t size)
{
    if (size <= ALLOWANCE_BYTES)
        return malloc(MAX(1, size));
    void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (mapped == MAP_FAILED)
        return NULL;
    madvise(mapped, size, MADV_HUGEPAGE);
    return mapped;
}

static void release(uint8_t *bytes, size_t size)
{
    if (size <= ALLOWANCE_BYTES)
        free(bytes);
    else if (bytes)
        munmap(bytes, size);
}

static void empty(buffer *buffer)
{
    release(buffer->bytes, buffer->size);
    *buffer = (struct buffer){0};
}

static size_t need_of(const canvas *self)
{
    return self->capacity + self->converted_bytes + self->file.size + self->scratch.size +
           self->library_bytes;
}

/* Sizes are noted and accounted for first, and allocated after. */
static void account(canvas *self)
{
    if (self->budget)
        budget_hold(self->budget, &self->share,
                    MAX(need_of(self), ALLOWANCE_BYTES) - ALLOWANCE_BYTES);
}

static void drop_pixels(canvas *self)
{
    release(self->memory, self->capacity);
    self->memory = NULL;
    self->capacity = 0;
}

static void drop_temporaries(canvas *self)
{
    empty(&self->file);
    empty(&self->scratch);
    self->library_bytes = 0;
    account(self);
}

canvas canvas_for(const data_settings *settings)
{
    return (canvas){.sample.size = sizeof(rn_sample),
                    .decoding = {.size = sizeof(rn_decoding),
                                 .tone_map = settings->decoding.tone_map,
                                 .stretch_range = settings->decoding.stretch_range,
                                 .refuse_raw = settings->index.layout != LAYOUT_LITERAL,
                                 .page_bands = settings->decoding.page_bands},
                    .settings = settings};
}

void canvas_rest(canvas *self)
{
    if (self->capacity > ALLOWANCE_BYTES)
        drop_pixels(self);
    self->converted_bytes = 0;
    drop_temporaries(self);
}

void canvas_free(canvas *self)
{
    drop_pixels(self);
    canvas_rest(self);
}

static rn_status make_room(canvas *self, size_t size)
{
    if (size > self->capacity || !self->memory) {
        drop_pixels(self);
        self->capacity = size;
    }
    account(self);
    NEED(self->memory || (self->memory = allocate(size)));
    return RN_OK;
}

static size_t size_of(const rn_pixels *pixels)
{
    return (size_t)(pixels->frames * pixels->height * pixels->width * pixels->channels);
}

rn_status canvas_hold(canvas *self, rn_pixels *pixels)
{
    TRY(make_room(self, size_of(pixels)));
    pixels->data = self->memory;
    return RN_OK;
}

rn_status canvas_hold_file(canvas *self, size_t size)
{
    empty(&self->file);
    self->file.size = size;
    account(self);
    NEED(self->file.bytes = allocate(size));
    return RN_OK;
}

/* A peek maps a large file, so that only the pages with its header are read. */
rn_status canvas_load(canvas *self, int descriptor, size_t size)
{
    buffer *file = &self->file;

    TRY(canvas_hold_file(self, size));
    if (self->peek && size > ALLOWANCE_BYTES)
        return mmap(file->bytes, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) ==
                       MAP_FAILED
                   ? fail("%s", strerror(errno))
                   : RN_OK;
    for (size_t done = 0; done < size;) {
        const ssize_t got = read(descriptor, file->bytes + done, size - done);

        if (got == 0 || (got < 0 && errno != EINTR))
            return fail("%s", got ? strerror(errno) : "it shrank while it was being read");
        done += (size_t)MAX(0, got);
    }
    return RN_OK;
}

static rn_status check_shape(const canvas *self, const rn_pixels *shape)
{
    const int64_t height = shape->height, width = shape->width, limit = self->settings->max_pixels;

    if (shape->frames < 1 || height < 1 || width < 1 || shape->channels < 1)
        return fail("the picture is empty, or has an impossible size");
    if (shape->channels > MAX_CHANNELS)
        return fail("%" PRId64 " channels is past the limit of %d", shape->channels, MAX_CHANNELS);
    if ((double)shape->frames * (double)height * (double)width > (double)limit)
        return fail("%" PRId64 " x %" PRId64 " pixels is past data.max_pixels = %" PRId64, width,
                    height, limit);
    if (MAX(height, width) > MAX_SIDE)
        return fail("%" PRId64 " x %" PRId64 " pixels is past the limit of %d a side", width,
                    height, MAX_SIDE);
    return RN_OK;
}

rn_status check_pixel_limit(rn_sample *sample, int64_t height, int64_t width)
{
    return check_shape((canvas *)sample, &(rn_pixels){NULL, 1, height, width, 1});
}

/* Room of `size` bytes, for what will be pixels of this shape. */
static rn_status take_room(canvas *self, rn_pixels shape, size_t size, bool is_deep)
{
    const int64_t wanted = self->settings->channels ? self->settings->channels : 3;

    self->converted_bytes =
        shape.channels * wanted == 3 ? (size_t)(shape.height * shape.width * wanted) : 0;
    if (self->peek) {
        self->peeked_need = need_of(self) - self->capacity + size;
        self->peeked_outline = (outline){shape.height, shape.width};
    }
    if (self->peek && !(is_deep && self->peek == PEEK_AT_DEEP_VALUES))
        return fail("only its size was wanted");
    TRY(make_room(self, size));
    self->sample.pixels = shape;
    self->sample.pixels.data = self->memory;
    return RN_OK;
}

rn_status make_pixels(rn_sample *sample, int64_t frames, int64_t height, int64_t width,
                      int64_t channels)
{
    canvas *self = (canvas *)sample;
    const rn_pixels shape = {NULL, frames, height, width, channels};

    self->raster = (rn_raster){0};
    TRY(check_shape(self, &shape));
    return take_room(self, shape, size_of(&shape), false);
}

static void return_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, ALLOWANCE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * ALLOWANCE_BYTES);
}

/* What a library frees must not stay in each thread's heap either. And some libraries end the
 * process when they find no memory, so this finds out for them. */
static rn_status prepare_for_library(size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (bytes < HUNGRY_LIBRARY_BYTES)
        return RN_OK;
    pthread_once(&once, return_large_blocks);
    uint8_t *trial = allocate(bytes);

    NEED(trial);
    release(trial, bytes);
    return RN_OK;
}

rn_status make_raster(rn_sample *sample, rn_raster *theirs)
{
    canvas *self = (canvas *)sample;
    rn_raster *raster = &self->raster;

    *raster = (rn_raster){0};
    if (!adopt_struct(raster, sizeof *raster, theirs, theirs->size))
        return fail("the reader describes its picture in a way that this runner lacks");
    raster->data = NULL;
    TRY(check_shape(self, &(rn_pixels){NULL, 1, raster->height, raster->width, raster->channels}));
    TRY(complete_raster(raster, self->settings));
    empty(&self->scratch);
    self->scratch.size = raster->scratch_bytes;
    self->library_bytes = raster->library_bytes;
    TRY(take_room(self, (rn_pixels){NULL, 1, raster->height, raster->width, raster->colours},
                  raster_room(raster, self->settings), is_deep(raster)));
    NEED(theirs->scratch = self->scratch.bytes = allocate(self->scratch.size));
    TRY(prepare_for_library(self->library_bytes));
    theirs->data = raster->data = self->memory;
    return RN_OK;
}

/* The canvas still holds the sample before, which must not pass for this one. */
void canvas_begin(canvas *self)
{
    self->sample.pixels = (rn_pixels){0};
    self->sample.orientation = 1;
    self->sample.decoding = &self->decoding;
    self->raster = (rn_raster){0};
}

static rn_status finish_picture(canvas *self)
{
    rn_sample *sample = &self->sample;
    rn_pixels stored = sample->pixels;

    if (self->peek) {
        self->peeked_values = self->raster.data;
        return fail("only its values were wanted");
    }
    if (self->raster.data)
        TRY(flatten_raster(self->raster, &self->settings->decoding,
                           self->backdrop ? self->backdrop : &(backdrop){0}, &stored,
                           &sample->notice));
    sample->pixels = stored;
    if (!is_turned(sample->orientation) || stored.frames != 1)
        return RN_OK;
    self->scratch.size = size_of(&stored);
    account(self);
    NEED(self->scratch.bytes = allocate(self->scratch.size));
    stored.data = memcpy(self->scratch.bytes, stored.data, self->scratch.size);
    turn_upright(&stored, sample->orientation, &sample->pixels);
    return RN_OK;
}

rn_status canvas_end(canvas *self, rn_status status)
{
    drop_temporaries(self);
    if (status == RN_OK)
        status = finish_picture(self);
    drop_temporaries(self);
    return status;
}
