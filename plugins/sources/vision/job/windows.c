/* The model's input for each window of a video.
 *
 * Which frames a window shows the model depends on how many it has, and that is known only at its
 * end. So each frame is resized as it goes by, and is held until no window can need it. A window
 * is then sampled like a clip that was cut out at its times. */
#include "../vision.h"

#include "../decode/stream.h"
#include "../transform/colour.h"
#include "../transform/sampling.h"
#include "core/base/machine.h"

#include <math.h>
#include <stdlib.h>

typedef struct held_frame {
    double start, end;
    uint8_t *data;
} held_frame;

typedef struct slider {
    const preprocessing *preprocessing;
    const rn_window_request *request;
    rn_sample_outcome *outcome;
    const char *name;
    stream stream;
    double length, stride;
    int64_t windows; /* that have been given */
    double covered;  /* where the latest of those ended */

    pool memory, scratch; /* for the video, and for one frame or window */
    resampler *resampler;
    rn_pixels shape; /* of a resized frame */
    VECTOR(held_frame) held;
    size_t most_bytes;
} slider;

/* ---- Holding frames ---- */

static rn_status hold_frame(slider *self)
{
    const size_t bytes = (size_t)frame_bytes(&self->shape);
    rn_pixels frame;

    if (self->held.count * bytes > self->most_bytes)
        return fail("%s: the frames of a window of %g s are too many for memory; use a shorter one",
                    self->name, self->length);
    TRY(stream_frame(&self->stream, &frame));
    TRY_IN(convert_channels(&self->scratch, &frame, self->shape.channels), "%s", self->name);
    if (!self->resampler)
        TRY(aim_usual_view(&self->memory, self->preprocessing, &frame, &self->shape,
                           &self->resampler));
    APPEND(&self->memory, self->held, (held_frame){self->stream.start, self->stream.end, NULL});
    NEED(LAST(self->held).data = malloc(bytes));
    resample(self->resampler, &frame, LAST(self->held).data);
    pool_free(&self->scratch);
    return RN_OK;
}

static void drop_frames_before(slider *self, double moment)
{
    held_frame *held = self->held.items;
    size_t count = 0;

    while (count < self->held.count && held[count].end < moment)
        free(held[count++].data);
    self->held.count -= count;
    if (count)
        memmove(held, held + count, self->held.count * sizeof *held);
}

/* ---- One window ---- */

static size_t count_starting_before(const slider *self, double moment)
{
    size_t count = 0;

    while (count < self->held.count && self->held.items[count].start < moment - TIME_TOLERANCE)
        count++;
    return count;
}

static rn_status sample_frames(slider *self, const held_frame *frames, int64_t count)
{
    const preprocessing *settled = self->preprocessing;
    const sampling sampling = {.frames = settled->frames, .interval = settled->frame_interval};
    const int64_t bytes = frame_bytes(&self->shape);
    double *times = NEW(&self->scratch, count + 1, double);
    const clip clip = {.frames = count, .times = self->stream.is_timed ? times : NULL};
    rn_pixels view = self->shape;

    view.frames = settled->frames * stack_depth(settled->settings);
    int64_t *chosen = NEW(&self->scratch, view.frames, int64_t);

    NEED(times && chosen && (view.data = NEW(&self->scratch, view.frames * bytes, uint8_t)));
    for (int64_t i = 0; i < count; i++)
        times[i + 1] = frames[i].end - frames->start;
    self->outcome->is_padded |=
        is_too_short(settled->settings, &clip, sampling.frames, sampling.interval);
    choose_frames(settled->settings, &clip, sampling, chosen);
    for (int64_t i = 0; i < view.frames; i++)
        memcpy(view.data + i * bytes, frames[chosen[i]].data, (size_t)bytes);
    return finish_usual_view(&self->scratch, settled, view, self->request->input);
}

static rn_status hand_over(slider *self, double start, double end)
{
    const rn_status status = self->request->take(self->request->context, start, end);

    self->covered = end;
    self->windows++;
    pool_free(&self->scratch);
    return status;
}

/* It has the frames that start within it, or if there are none, the one that is on show. */
static rn_status give_window(slider *self, double start, double end)
{
    const size_t last = MAX(1, count_starting_before(self, end)) - 1;
    const size_t first = MIN(count_starting_before(self, start), last);

    TRY(sample_frames(self, &self->held.items[first], (int64_t)(last - first + 1)));
    return hand_over(self, start, end);
}

/* ---- The whole video ---- */

static double next_start(const slider *self)
{
    return (double)self->windows * self->stride;
}

/* What is too short for another window gets one that ends with the video, and overlaps more. */
static rn_status give_tail(slider *self)
{
    const double end = self->stream.end, half_frame = (end - self->stream.start) / 2;

    if (!self->stream.frames)
        return fail("%s: the video has no frames", self->name);
    if (self->windows && end - fmax(self->covered, next_start(self)) <= half_frame)
        return RN_OK;
    return give_window(self, fmax(0, end - self->length), end);
}

static rn_status take_frame(slider *self)
{
    const double now = self->stream.end;

    /* The tail's window may start up to its length before the next one would. */
    if (now >= next_start(self) - self->length)
        TRY(hold_frame(self));
    while (next_start(self) + self->length <= now + TIME_TOLERANCE)
        TRY(give_window(self, next_start(self), next_start(self) + self->length));
    drop_frames_before(self, fmin(next_start(self), now - self->length));
    return RN_OK;
}

static void mention_rate(const slider *self, readers *readers)
{
    static const char notice[] =
        "a folder of frames has no times, so it is taken to have 25 frames a second; data.fps "
        "gives another rate";

    if (!self->stream.is_timed && self->stream.clip.frames > 1 &&
        known_rate(self->preprocessing->settings) <= 0 && is_news(readers, notice))
        tell(readers->listener, RN_INFO, "%s", notice);
}

static rn_status slide(slider *self, const dataset *data, canvas *canvas)
{
    const data_settings *settings = self->preprocessing->settings;
    const rn_window_request *request = self->request;
    bool has_frame;

    TRY(stream_open(&self->stream, data, request->sample, canvas, assumed_rate(settings)));
    self->length =
        request->length > 0 ? request->length : typical_length(settings, self->stream.is_timed);
    self->stride = request->stride > 0 ? request->stride : self->length / request->overlaps;
    self->outcome->is_fatal = self->length <= 0;
    if (self->outcome->is_fatal)
        return refuse("the model records no length of its training clips, so give --window");
    mention_rate(self, data->readers);
    for (;;) {
        TRY(stream_advance(&self->stream, &has_frame));
        if (!has_frame)
            return give_tail(self);
        TRY(take_frame(self));
    }
}

static rn_status give_whole(slider *self, const vision *owner, canvas *canvas)
{
    clip *clip = &self->stream.clip;

    TRY(dataset_open_uncached(&owner->splits[RN_TEST], self->request->sample, canvas, clip));
    TRY(load_clip(owner, clip, self->name, self->request->input));
    return hand_over(self, 0, length_of(&owner->settings, clip));
}

rn_status vision_load_windows(rn_source *source, const rn_window_request *request,
                              rn_sample_outcome *outcome)
{
    const vision *owner = source->state;
    const dataset *data = &owner->splits[RN_TEST];
    const preprocessing *settled = &owner->preprocessing;
    const char *file = data->records.items[request->sample].file;
    canvas canvas = canvas_for(&owner->settings);
    slider self = {settled,
                   request,
                   outcome,
                   file ? file : data->path,
                   .shape = {NULL, 1, settled->height, settled->width,
                             settled->channels / stack_depth(settled->settings)},
                   .most_bytes = (size_t)free_host_memory() / 2};
    const rn_status status =
        request->is_whole ? give_whole(&self, owner, &canvas) : slide(&self, data, &canvas);

    outcome->notice = canvas.sample.notice;
    EACH(frame, self.held)
        free(frame->data);
    stream_close(&self.stream);
    canvas_free(&canvas);
    pool_free(&self.scratch);
    pool_free(&self.memory);
    return status;
}

rn_status take_videos(vision *self)
{
    data_settings *for_reading = NEW(self->source->pool, 1, data_settings);

    NEED(for_reading);
    *for_reading = self->settings;
    for_reading->frames = 1;
    self->readers.settings = for_reading;
    return RN_OK;
}
