/* Calls into a reader. A crash or a failure names the file, and what it hands back is checked. */
#include "readers.h"

#include <inttypes.h>

/* Returns what this thread was doing, as a hook may ask for a sample. */
static activity enter(const reader *reader, const char *path)
{
    const activity outer = *current_activity();

    *current_activity() = (activity){"reader", reader->calls->name, path};
    return outer;
}

/* For the calls that can fail. Closing must leave the reason for an earlier failure alone. */
static activity begin(const reader *reader, const char *path)
{
    forget_reason();
    return enter(reader, path);
}

static rn_status end(const reader *reader, activity outer, rn_status status)
{
    *current_activity() = outer;
    if (status != RN_OK && !*reason())
        explain("reader '%s' returned the status %d and gave no reason", reader->calls->name,
                status);
    return status == RN_OK || status == RN_INVALID ? status : RN_FAILED;
}

static activity begin_sample(const reader *reader, const char *path, canvas *canvas)
{
    canvas_begin(canvas);
    return begin(reader, path);
}

static rn_status end_sample(const reader *reader, activity outer, rn_status status, canvas *canvas)
{
    if (end(reader, outer, status) != RN_OK)
        status = RN_FAILED;
    else if (!canvas->sample.pixels.data)
        status = fail("reader '%s' did not call rn_make_pixels", reader->calls->name);
    return canvas_end(canvas, status);
}

rn_status reader_decode(reader *self, const char *path, canvas *canvas)
{
    const activity outer = begin_sample(self, path, canvas);
    const rn_status status =
        self->calls->decode(&self->handle, canvas->file.bytes, canvas->file.size, &canvas->sample);

    TRY_IN(end_sample(self, outer, status, canvas), "%s", path);
    return RN_OK;
}

rn_status reader_open_set(reader *self, const char *path, const char *labels, rn_set *set)
{
    *set = (rn_set){.size = sizeof *set};
    const activity outer = begin(self, path);
    const rn_status status =
        end(self, outer, self->calls->open_set(&self->handle, path, labels, set));

    if (status != RN_OK) {
        if (!strstr(reason(), path))
            explain_context("%s", path);
        return status;
    }
    if (set->count == 0 ||
        (set->count > 0 && set->labels && MIN(set->channels, MIN(set->height, set->width)) > 0))
        return RN_OK;
    reader_close_set(self, path, set);
    return fail("%s: reader '%s' gave no labels, or no size for the samples", path,
                self->calls->name);
}

rn_status reader_read(reader *self, const char *path, const rn_set *set, int64_t index,
                      canvas *canvas)
{
    const activity outer = begin_sample(self, path, canvas);
    const rn_status status = self->calls->read(&self->handle, set, index, &canvas->sample);

    TRY_IN(end_sample(self, outer, status, canvas), "%s#%" PRId64, path, index);
    return RN_OK;
}

void reader_close_set(reader *self, const char *path, rn_set *set)
{
    const activity outer = enter(self, path);

    self->calls->close_set(&self->handle, set);
    *current_activity() = outer;
}

rn_status reader_open_clip(reader *self, const char *path, const char *name, rn_clip *clip)
{
    *clip = (rn_clip){.size = sizeof *clip};
    const activity outer = begin(self, name);

    if (end(self, outer, self->calls->open_clip(&self->handle, path, clip)) != RN_OK)
        return fail("%s: %s", name, reason());
    if (clip->frames > 0)
        return RN_OK;
    reader_close_clip(self, name, clip);
    return fail("%s: the video has no frames", name);
}

rn_status reader_read_frame(reader *self, const char *path, const rn_clip *clip, int64_t index,
                            canvas *canvas)
{
    const activity outer = begin_sample(self, path, canvas);
    const rn_status status = self->calls->read_frame(&self->handle, clip, index, &canvas->sample);

    TRY_IN(end_sample(self, outer, status, canvas), "%s", path);
    return RN_OK;
}

void reader_close_clip(reader *self, const char *path, rn_clip *clip)
{
    const activity outer = enter(self, path);

    self->calls->close_clip(&self->handle, clip);
    *current_activity() = outer;
}

rn_status reader_open_stream(reader *self, const char *path, rn_clip *clip)
{
    *clip = (rn_clip){.size = sizeof *clip};
    const activity outer = begin(self, path);

    TRY_IN(end(self, outer, self->calls->open_stream(&self->handle, path, clip)), "%s", path);
    return RN_OK;
}

rn_status reader_advance(reader *self, const char *path, rn_clip *clip, canvas *canvas,
                         double *frame_end)
{
    const activity outer = begin_sample(self, path, canvas);
    const rn_status status = self->calls->advance(&self->handle, clip, &canvas->sample, frame_end);

    TRY_IN(end(self, outer, status), "%s", path);
    return RN_OK;
}

rn_status reader_measure(reader *self, const char *path, double enough, double *seconds)
{
    const activity outer = begin(self, path);

    TRY_IN(end(self, outer, self->calls->measure(&self->handle, path, enough, seconds)), "%s",
           path);
    return RN_OK;
}
