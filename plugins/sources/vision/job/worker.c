/* From a sample to the model's input, on any thread. */
#include "../vision.h"

#include "../transform/sampling.h"
#include "core/base/machine.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct worker {
    const dataset *data;
    const preprocessing *preprocessing;
    canvas canvas;
} worker;

static budget *budget_of(const dataset *data)
{
    return data->path && !data->set_reader ? data->readers->budget : NULL;
}

/* All the splits' pictures are decoded within one budget. */
double vision_plan_memory(rn_source *source, int workers)
{
    const vision *self = source->state;
    double need = 0;

    for (const dataset *data = self->splits; data < self->splits + RN_SPLITS; data++)
        if (budget_of(data))
            need = fmax(need, budget_plan(budget_of(data), workers));
    /* A picture that cannot fit is named when its turn comes, which says more than a plan can. */
    return need ? fmin(need, (double)free_host_memory() / 2) : 0;
}

void *vision_open_worker(rn_source *source, int32_t split)
{
    const vision *owner = source->state;
    worker *self = malloc(sizeof *self);

    if (self) {
        *self = (worker){&owner->splits[split], &owner->preprocessing,
                         canvas_for(owner->preprocessing.settings)};
        self->canvas.budget = budget_of(self->data);
    }
    return self;
}

void vision_close_worker(void *self)
{
    canvas_free(&((worker *)self)->canvas);
    free(self);
}

static framing framing_of(const preprocessing *settled, const rn_sample_request *request)
{
    return (framing){.frames = request->shape.frames,
                     .height = request->shape.height,
                     .width = request->shape.width,
                     .frame_interval = request->shape.frame_interval,
                     .views = request->views ? request->views : &settled->centre,
                     .view_count = request->view_count,
                     .view_stride = request->view_stride,
                     .random = request->random,
                     .request = request};
}

/* The cache holds pictures with the detail that the set usually needs. A larger shape or a closer
 * view goes to the file, so that what it sees does not depend on the cache. */
static rn_status open_sample(worker *self, int64_t sample, const framing *framing, clip *clip)
{
    const dataset *data = self->data;
    const int64_t usual_side = data->readers->least_side;
    canvas *canvas = &self->canvas;

    canvas->least_side = usual_side ? side_needed(self->preprocessing->settings, framing) : 0;
    return canvas->least_side <= usual_side ? dataset_open_clip(data, sample, canvas, clip)
                                            : dataset_open_uncached(data, sample, canvas, clip);
}

/* It draws from a copy of the random stream, so that a second try draws the same. */
static rn_status try_to_load(worker *self, const rn_sample_request *request,
                             rn_sample_outcome *outcome)
{
    const char *file = self->data->records.items[request->sample].file;
    rn_random random = request->random ? *request->random : (rn_random){0};
    framing framing = framing_of(self->preprocessing, request);
    clip clip;

    framing.random = request->random ? &random : NULL;
    framing.is_fatal = &outcome->is_fatal;
    outcome->is_fatal = false;
    rn_status status = open_sample(self, request->sample, &framing, &clip);

    if (status == RN_OK) {
        outcome->is_padded = is_too_short(self->preprocessing->settings, &clip, framing.frames,
                                          framing.frame_interval);
        status = transform(self->preprocessing, &clip, file ? file : self->data->path, &framing,
                           request->input);
    }
    clip_close(&clip);
    canvas_rest(&self->canvas);
    outcome->notice = self->canvas.sample.notice;
    return status;
}

/* A sample that finds no memory is tried again, while no other thread holds any. */
rn_status vision_load(void *context, const rn_sample_request *request, rn_sample_outcome *outcome)
{
    worker *self = context;

    if (!self->canvas.budget)
        return try_to_load(self, request, outcome);
    pthread_rwlock_t *company = &self->canvas.budget->company;

    pthread_rwlock_rdlock(company);
    rn_status status = try_to_load(self, request, outcome);

    pthread_rwlock_unlock(company);
    if (status == RN_OK || !lacked_memory())
        return status;
    pthread_rwlock_wrlock(company);
    status = try_to_load(self, request, outcome);
    pthread_rwlock_unlock(company);
    return status;
}

static rn_sample_request usual_request(const rn_source *source, void *input)
{
    return (rn_sample_request){.shape = source->shape, .view_count = 1, .input = input};
}

static rn_status load_views(const vision *self, clip *clip, const char *name,
                            const rn_sample_request *request)
{
    const framing framing = framing_of(&self->preprocessing, request);

    TRY(refuse_long_clip(self, clip, name));
    return transform(&self->preprocessing, clip, name, &framing, request->input);
}

rn_status load_clip(const vision *self, clip *clip, const char *name, void *input)
{
    const rn_sample_request usual = usual_request(self->source, input);

    return load_views(self, clip, name, &usual);
}

static rn_status open_pixels(const vision *self, const rn_pixels *pixels, clip *clip)
{
    if (!pixels->data || pixels->frames < 1 || pixels->height < 1 || pixels->width < 1 ||
        pixels->channels < 1 || pixels->channels > MAX_INPUT_CHANNELS)
        return refuse("the picture is empty, or has an impossible size");
    if ((double)pixels->height * (double)pixels->width > (double)self->settings.max_pixels)
        return refuse("%" PRId64 " x %" PRId64 " pixels is past data.max_pixels", pixels->width,
                      pixels->height);
    *clip = clip_of(*pixels, NULL);
    return RN_OK;
}

static rn_status open_file(const vision *self, const char *path, const rn_sample_request *request,
                           canvas *canvas, clip *clip)
{
    const framing framing = framing_of(&self->preprocessing, request);

    TRY(refuse_long_file(self, path));
    canvas->least_side = self->readers.least_side ? side_needed(&self->settings, &framing) : 0;
    return clip_open(clip, &self->readers, path, canvas);
}

rn_status vision_load_given(const rn_source *source, const char *name, const rn_pixels *pixels,
                            const rn_sample_request *request)
{
    const vision *self = source->state;
    canvas canvas = canvas_for(&self->settings);
    clip clip = {0};
    rn_status status =
        pixels ? open_pixels(self, pixels, &clip) : open_file(self, name, request, &canvas, &clip);

    if (status == RN_OK)
        status = load_views(self, &clip, name, request);
    clip_close(&clip);
    canvas_free(&canvas);
    return status;
}

rn_status vision_load_pixels(const rn_source *source, const rn_pixels *pixels, void *input)
{
    const rn_sample_request usual = usual_request(source, input);

    return vision_load_given(source, "the pixels", pixels, &usual);
}
