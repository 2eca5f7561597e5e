/* The functions behind an audit's host table. <runner/private/audit.h> says what each does. */
#include "core/cli/audit/audit.h"

#include "core/data/colour.h"
#include "core/data/resample.h"
#include "core/data/sampling.h"

_Static_assert((int)MAX_INPUT_CHANNELS <= RN_MAX_CHANNELS, "an audit has room for every channel");

static json_t *host_path(const rn_audit *shown, int split, int64_t index)
{
    char name[PATH_MAX + 32];

    dataset_name(&((const audit *)shown)->splits[split], index, name, sizeof name);
    return json_text(name);
}

static void *host_allocate(rn_audit *shown, size_t count, size_t size)
{
    return pool_alloc(&((audit *)shown)->config.pool, count, size);
}

static rn_status host_open(rn_worker *shown, int split, int64_t index, rn_duration *length)
{
    worker *self = (worker *)shown;
    const data_settings *settings = &self->audit->config.data;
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

static rn_status host_frame(rn_worker *shown, int64_t index, rn_pixels *frame)
{
    worker *self = (worker *)shown;

    pool_free(&self->pixels);
    TRY(clip_frame(&self->clip, index, frame));
    shown->notice = self->canvas.sample.notice;
    return convert_channels(&self->pixels, frame, self->audit->shown.channels);
}

static rn_status host_resize(rn_worker *shown, const rn_pixels *from, int64_t side, rn_pixels *to)
{
    pool *pool = &((worker *)shown)->pixels;
    resampler *resampler;

    *to = (rn_pixels){NEW(pool, side * side * from->channels, uint8_t), 1, side, side,
                      from->channels};
    NEED(to->data);
    TRY(resampler_new(pool, (span){0, from->height, side, 0}, (span){0, from->width, side, 0},
                      false, 0, to, &resampler));
    resample(resampler, from, to->data);
    return RN_OK;
}

const rn_audit_host audit_host = {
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
