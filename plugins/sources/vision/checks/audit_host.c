/* The functions behind an audit's host table. <runner/private/audit.h> says what each does. */
#include "audit.h"

#include "../transform/colour.h"
#include "../transform/resample.h"
#include "../transform/sampling.h"

#include <limits.h>

_Static_assert((int)MAX_INPUT_CHANNELS <= RN_MAX_CHANNELS, "an audit has room for every channel");

static json_t *host_path(const rn_audit *public, int split, int64_t index)
{
    char name[PATH_MAX + 32];

    dataset_name(&((const audit *)public)->splits[split], index, name, sizeof name);
    return json_text(name);
}

static void *host_allocate(rn_audit *public, size_t count, size_t size)
{
    return pool_alloc(((audit *)public)->pool, count, size);
}

static rn_status host_open(rn_worker *public, int split, int64_t index, rn_duration *length)
{
    worker *self = (worker *)public;
    const data_settings *settings = &self->audit->vision->settings;
    clip *clip = &self->clip;

    clip_close(clip);
    canvas_rest(&self->canvas);
    TRY(dataset_open_clip(&self->audit->splits[split], index, &self->canvas, clip));
    if (!settings->frames && clip->frames != 1)
        return fail("the model takes single pictures, not clips");
    *length = (rn_duration){clip->frames, clip->times ? clip->times[clip->frames] : 0,
                            settings->frames && is_too_short(settings, clip, settings->frames,
                                                             settings->frame_interval)};
    return RN_OK;
}

static rn_status host_frame(rn_worker *public, int64_t index, rn_pixels *frame)
{
    worker *self = (worker *)public;

    pool_free(&self->pixels);
    TRY(clip_frame(&self->clip, index, frame));
    public->notice = self->canvas.sample.notice;
    return convert_channels(&self->pixels, frame, self->audit->public.channels);
}

static rn_status host_resize(rn_worker *public, const rn_pixels *from, int64_t side, rn_pixels *to)
{
    pool *pool = &((worker *)public)->pixels;
    resampler *resampler;

    *to = (rn_pixels){NEW(pool, side * side * from->channels, uint8_t), 1, side, side,
                      from->channels};
    NEED(to->data);
    TRY(resampler_new(pool, (span){0, from->height, side, 0}, (span){0, from->width, side, 0},
                      false, 0, to, &resampler));
    resample(resampler, from, to->data);
    return RN_OK;
}

static const rn_audit_host audit_host = {
    .explain = explain,
    .reason = reason,
    .text = json_text,
    .number = json_value,
    .path = host_path,
    .allocate = host_allocate,
    .in_parallel = in_parallel,
    .open = host_open,
    .frame = host_frame,
    .resize = host_resize,
};

rn_status vision_audit(rn_source *source, const rn_audit_request *request, json_t *report)
{
    vision *vision = start_source(source);
    const int64_t workers = vision->settings.workers ? vision->settings.workers : request->threads;
    audit self = {.public = {.host = &audit_host, .workers = (size_t)workers},
                  .request = request,
                  .vision = vision,
                  .splits = vision->splits,
                  .pool = source->pool};

    TRY(open_splits(&self));
    return request->auditor->examine(&self.public, report);
}
