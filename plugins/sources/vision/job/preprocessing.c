/* Decides what the keys leave open about the model's input. */
#include "../vision.h"

#include "../decode/survey.h"

#include <runner/private/extent.h>

#include <inttypes.h>
#include <math.h>

enum { USUAL_SIDE = 224, MAX_SIDE = 16384, USUAL_CHANNELS = 3, FLOW_MEAN = 128, FLOW_STD = 128 };

static const double imagenet_mean[] = {123.675, 116.28, 103.53}, imagenet_grey_mean = 117.04;
static const double imagenet_std[] = {58.395, 57.12, 57.375}, imagenet_grey_std = 57.53;

rn_status choose_channels(const data_settings *data, const dataset *first, int64_t *channels)
{
    *channels = data->flow                   ? 2 * data->flow
                : data->channels             ? data->channels
                : first && first->set_reader ? first->set.channels
                                             : USUAL_CHANNELS;
    if (*channels < 1 || *channels > MAX_INPUT_CHANNELS)
        return fail("expected from 1 to %d channels in the data", MAX_INPUT_CHANNELS);
    return RN_OK;
}

static rn_status per_channel(vision *self, const char *key, rn_reals given, const double *colour,
                             double grey, double *values)
{
    const int64_t channels = self->preprocessing.channels;

    if (given.count > 1 && given.count != channels)
        return refuse("%s: data.%s has %" PRId64 " values, and there are %" PRId64 " channels",
                      place_of_key(self, key), key, given.count, channels);
    for (int64_t c = 0; c < channels; c++)
        values[c] = given.count ? given.items[c % given.count] : channels == 3 ? colour[c] : grey;
    if (values[0] > 0 && values[0] < 1)
        tell(&self->listener, RN_WARNING,
             "%s: data.%s looks like 0-1 units, but pixels run from 0 to 255: multiply it by 255",
             place_of_key(self, key), key);
    return RN_OK;
}

/* A model that is resumed or used keeps the range that it was trained with, even an empty one. */
static rn_status settle_range(vision *self, const rn_source_job *job)
{
    const json_t *recorded = json_object_get(job->stored.preprocessing, "pixel_range");
    decoding_settings *decoding = &self->settings.decoding;

    if (json_array_size(recorded) == 2 && decoding->stretch_range && !decoding->pixel_range.count &&
        job->kind != RN_JOB_PREDICT) {
        double *ends = NEW(self->source->pool, 2, double);

        NEED(ends);
        for (size_t i = 0; i < 2; i++)
            ends[i] = json_number_value(json_array_get(recorded, i));
        decoding->pixel_range = (rn_reals){ends, 2};
    }
    const bool is_settled = recorded || job->kind == RN_JOB_PREDICT;

    return settle_decoding(&self->readers, is_settled ? NULL : first_split(self));
}

/* Training's random crops need more detail than scoring does, so its set has readers of its own. */
static rn_status settle_detail(vision *self)
{
    const preprocessing *preprocessing = &self->preprocessing;
    framing framing = {.height = preprocessing->height,
                       .width = preprocessing->width,
                       .views = &preprocessing->centre,
                       .view_count = 1};
    dataset *train = &self->splits[RN_TRAIN];

    if (!preprocessing->settings->decoding.reduce_jpeg)
        return RN_OK;
    self->readers.least_side = side_needed(preprocessing->settings, &framing);
    if (!train->path)
        return RN_OK;
    NEED(train->readers = NEW(self->source->pool, 1, readers));
    *train->readers = self->readers;
    train->readers->original = &self->readers;
    framing.random = &(rn_random){0};
    train->readers->least_side = side_needed(preprocessing->settings, &framing);
    return RN_OK;
}

rn_status settle_preprocessing(vision *self, const rn_source_job *job)
{
    const data_settings *data = &self->settings;
    const rn_set *own =
        first_split(self) && first_split(self)->set_reader ? &first_split(self)->set : NULL;
    const rn_ints size = data->size;
    preprocessing *preprocessing = &self->preprocessing;

    preprocessing->settings = data;
    preprocessing->clips = data->frames > 0;
    preprocessing->frames = MAX(1, data->frames);
    preprocessing->frame_interval = data->frame_interval;
    preprocessing->centre = (rn_view){.crop_ratio = data->crop_ratio, .x = 1, .y = 1, .grain = 2};
    preprocessing->height = size.count ? size.items[0] : own ? own->height : USUAL_SIDE;
    preprocessing->width = size.count ? size.items[size.count - 1] : own ? own->width : USUAL_SIDE;
    if (data->fit_shape)
        fit_shape(self, job);
    if (MAX(preprocessing->height, preprocessing->width) > MAX_SIDE)
        return refuse("the pictures are past the limit of %d a side; set data.size", MAX_SIDE);
    TRY(choose_channels(data, first_split(self), &preprocessing->channels));
    TRY(per_channel(self, "mean", data->mean, imagenet_mean,
                    data->flow ? FLOW_MEAN : imagenet_grey_mean, preprocessing->mean));
    TRY(per_channel(self, "std", data->std, imagenet_std, data->flow ? FLOW_STD : imagenet_grey_std,
                    preprocessing->std));
    TRY(settle_detail(self));
    if (job->kind != RN_JOB_TEST && job->kind != RN_JOB_PREDICT)
        TRY(open_augments(self->source, data->augment, &preprocessing->augments));
    for (size_t split = 0; split < COUNT(self->splits); split++)
        if (self->splits[split].path)
            survey_sizes(&self->splits[split]);
    return settle_range(self, job);
}

rn_tensor vision_input_like(const rn_source *source, rn_sample_shape shape, int64_t count)
{
    const preprocessing *settled = &((const vision *)source->state)->preprocessing;
    const rn_extent extent = {count, shape.frames, shape.height, shape.width, settled->channels};

    return rn_view_of(NULL, input_dtype(settled), RN_HOST, extent, settled->clips ? 5 : 4);
}

void vision_describe(const rn_source *source, rn_run_info *info)
{
    const vision *self = source->state;

    for (int32_t split = 0; split < RN_SPLITS; split++)
        info->samples[split] = source->splits[split].count;
    info->classes = source->classes.count;
    info->class_names = source->classes.items;
    info->batch_axes = vision_input_like(source, source->shape, 1).rank;
    info->channels = self->preprocessing.channels;
    info->frames = source->shape.frames;
    info->height = source->shape.height;
    info->width = source->shape.width;
    info->mean = self->preprocessing.mean;
    info->std = self->preprocessing.std;
    info->crop_ratio = self->settings.crop_ratio;
}

rn_status vision_leave_as_bytes(rn_source *source, const double *mean, const double *std)
{
    preprocessing *settled = &((vision *)source->state)->preprocessing;

    if (settled->keep_bytes)
        return refuse("another hook already normalises the batches, which is done exactly once");
    for (int64_t c = 0; c < settled->channels; c++)
        if (!(std[c] > 0 && isfinite(mean[c] + std[c])))
            return refuse("a mean must be finite, and a std above 0");
    settled->keep_bytes = true;
    memmove(settled->mean, mean, (size_t)settled->channels * sizeof *mean);
    memmove(settled->std, std, (size_t)settled->channels * sizeof *std);
    return RN_OK;
}
