#include "clip.h"

#include "../index/formats.h"
#include "../transform/colour.h"
#include "core/base/files.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BACKDROP_FRAMES = 4 };

static bool takes_flow(const clip *self)
{
    return self->readers->settings->flow > 0;
}

static int64_t frames_in_folder(const clip *self)
{
    return (int64_t)self->files.count / (takes_flow(self) ? 2 : 1);
}

static rn_status open_video(clip *self, reader *reader, const char *file)
{
    TRY(reader_open_clip(reader, file, self->path, &self->video));
    self->reader = reader;
    self->frames = self->video.frames;
    self->times = self->video.times;
    return RN_OK;
}

rn_status clip_open(clip *self, const readers *readers, const char *path, canvas *canvas)
{
    const bool takes_clips = readers->settings->frames > 0;
    reader *reader = NULL;

    *self = (clip){.readers = readers, .path = path, .canvas = canvas};
    if (takes_clips && is_folder(path)) {
        TRY(list_frames(readers, &self->memory, path, &self->files));
        self->frames = frames_in_folder(self);
        return RN_OK;
    }
    TRY(refuse_special_file(path));
    if (takes_clips)
        TRY(find_clip_reader(readers, path, &reader));
    if (takes_flow(self))
        return fail("%s: data.flow takes folders of flow_x and flow_y pictures", path);
    if (reader)
        return open_video(self, reader, path);
    TRY(decode_file(readers, path, canvas));
    *self = clip_of(canvas->sample.pixels, NULL);
    return RN_OK;
}

/* The readers of videos want a path, which they may open more than once. */
static rn_status give_path(clip *self, const buffer *file, const char **path)
{
    const int descriptor = memfd_create("sample", MFD_CLOEXEC);

    if (descriptor >= 0 && !(self->in_memory = fdopen(descriptor, "w")))
        close(descriptor);
    if (!self->in_memory || fwrite(file->bytes, file->size, 1, self->in_memory) != 1 ||
        fflush(self->in_memory) != 0)
        return fail_errno("hold", self->path);
    NEED(*path = pool_format(&self->memory, "/proc/self/fd/%d", descriptor));
    return RN_OK;
}

rn_status clip_open_loaded(clip *self, const readers *readers, const char *name, canvas *canvas)
{
    reader *reader = NULL;
    const char *path;

    *self = (clip){.readers = readers, .path = name, .canvas = canvas};
    if (readers->settings->frames)
        TRY(find_loaded_clip_reader(readers, name, canvas, &reader));
    if (reader) {
        TRY(give_path(self, &canvas->file, &path));
        canvas_rest(canvas);
        return open_video(self, reader, path);
    }
    TRY(decode_loaded(readers, name, canvas));
    *self = clip_of(canvas->sample.pixels, NULL);
    return RN_OK;
}

/* How many frames start before that moment. A folder's are data.fps apart. */
static int64_t frames_before(const clip *self, double moment, bool in_frames)
{
    const double rate = in_frames ? 1 : self->readers->settings->fps;
    int64_t count = 0;

    while (count < self->frames &&
           (self->times && !in_frames ? self->times[count] : (double)count / rate) <
               moment - TIME_TOLERANCE)
        count++;
    return count;
}

rn_status clip_cut(clip *self, const excerpt *part)
{
    if (self->whole.data)
        return fail("a picture has no times; set data.time_columns = none to take it whole");
    if (!self->times && !part->in_frames && self->readers->settings->fps <= 0)
        return fail("a folder of frames has no times: set data.fps, or data.time_columns = none");
    const int64_t first = frames_before(self, part->start, part->in_frames);
    const int64_t end = frames_before(self, part->end + part->in_frames, part->in_frames);

    if (first == self->frames)
        return fail("the video ends before the clip's start at %g; if it is already cut, set "
                    "data.time_columns = none",
                    part->start);
    self->skipped = first;
    self->frames = MAX(1, end - first);
    if (!self->times)
        return RN_OK;
    double *times = NEW(&self->memory, self->frames + 1, double);

    NEED(times);
    for (int64_t i = 0; i <= self->frames; i++)
        times[i] = self->times[first + i] - self->times[first];
    self->times = times;
    return RN_OK;
}

void clip_close(clip *self)
{
    if (self->reader)
        reader_close_clip(self->reader, self->path, &self->video);
    if (self->in_memory)
        fclose(self->in_memory);
    pool_free(&self->memory);
    *self = (clip){0};
}

static rn_status expect_same_size(clip *self, const char *path, const rn_pixels *frame)
{
    const rn_pixels other = self->previous;

    if (frame->frames != 1)
        return fail("%s: expected a single frame", path);
    if (other.frames && (other.height != frame->height || other.width != frame->width))
        return fail("%s: a frame of %" PRId64 " x %" PRId64 " among frames of %" PRId64
                    " x %" PRId64,
                    path, frame->width, frame->height, other.width, other.height);
    self->previous = *frame;
    return RN_OK;
}

/* In these channels, so that grey frames may stand among coloured ones. */
static rn_status read_picture(clip *self, pool *scratch, int64_t file, int64_t channels,
                              rn_pixels *picture)
{
    const char *path = pool_format(scratch, "%s/%s", self->path, self->files.items[file]);

    NEED(path);
    TRY(refuse_special_file(path));
    TRY(decode_file(self->readers, path, self->canvas));
    *picture = self->canvas->sample.pixels;
    TRY(expect_same_size(self, path, picture));
    TRY_IN(convert_channels(scratch, picture, channels), "%s", path);
    return RN_OK;
}

static rn_status read_pair(clip *self, pool *scratch, int64_t index, rn_pixels *pair)
{
    uint8_t *both = NULL;

    for (int64_t axis = 0; axis < 2; axis++) {
        TRY(read_picture(self, scratch, 2 * index + axis, 1, pair));
        NEED(both || (both = NEW(scratch, 2 * frame_bytes(pair), uint8_t)));
        for (int64_t i = 0, count = frame_bytes(pair); i < count; i++)
            both[2 * i + axis] = pair->data[i];
    }
    pair->data = both;
    pair->channels = 2;
    return RN_OK;
}

static rn_status read_from_folder(clip *self, int64_t index, rn_pixels *frame)
{
    const int64_t channels = self->readers->settings->channels;
    pool scratch = {0};
    rn_status status = takes_flow(self)
                           ? read_pair(self, &scratch, index, frame)
                           : read_picture(self, &scratch, index, channels ? channels : 3, frame);

    if (status == RN_OK && frame->data != self->canvas->memory) {
        const uint8_t *converted = frame->data;

        if ((status = canvas_hold(self->canvas, frame)) == RN_OK)
            memcpy(frame->data, converted, (size_t)frame_bytes(frame));
    }
    pool_free(&scratch);
    return status;
}

/* `index` counts from the file's start, whatever the excerpt. */
static rn_status read_frame(clip *self, int64_t index, rn_pixels *frame)
{
    if (!self->reader)
        return read_from_folder(self, index, frame);
    TRY(reader_read_frame(self->reader, self->path, &self->video, index, self->canvas));
    *frame = self->canvas->sample.pixels;
    return expect_same_size(self, self->path, frame);
}

/* The same frames always choose the background, so it neither flickers nor depends on sampling. */
static rn_status settle_backdrop(clip *self)
{
    const int64_t total = self->reader ? self->video.frames : frames_in_folder(self);
    rn_pixels frame;

    self->backdrop = (backdrop){0};
    for (int64_t i = 0; i < BACKDROP_FRAMES; i++)
        if (read_frame(self, i * (total - 1) / (BACKDROP_FRAMES - 1), &frame) != RN_OK &&
            lacked_memory())
            return RN_FAILED;
    self->backdrop.is_settled = true;
    return RN_OK;
}

/* Most clips never show their background, and are spared the choice. */
static rn_status read_on_backdrop(clip *self, int64_t index, rn_pixels *frame)
{
    TRY(read_frame(self, index, frame));
    if (!self->backdrop.shows || self->backdrop.is_settled)
        return RN_OK;
    if (self->cannot_seek) /* so this frame alone chooses */
        self->backdrop.is_settled = true;
    else
        TRY(settle_backdrop(self));
    return read_frame(self, index, frame);
}

rn_status clip_frame(clip *self, int64_t index, rn_pixels *frame)
{
    if (self->whole.data) {
        *frame = self->whole;
        frame->data += index * frame_bytes(frame);
        frame->frames = 1;
        return RN_OK;
    }
    self->canvas->backdrop = &self->backdrop;
    const rn_status status = read_on_backdrop(self, self->skipped + index, frame);

    self->canvas->backdrop = NULL;
    return status;
}
