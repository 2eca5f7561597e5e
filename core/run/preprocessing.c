#include "core/run/preprocessing.h"

#include "core/data/survey.h"
#include "core/modules/value.h"
#include "core/run/run.h"

#include <inttypes.h>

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

static rn_status per_channel(run *self, const char *key, rn_reals given, const double *colour,
                             double grey, double *values)
{
    const int64_t channels = self->how.channels;

    if (given.count > 1 && given.count != channels)
        return refuse("%s: data.%s has %" PRId64 " values, and there are %" PRId64 " channels",
                      place_of_data_key(&self->config, key), key, given.count, channels);
    for (int64_t c = 0; c < channels; c++)
        values[c] = given.count ? given.items[c % given.count] : channels == 3 ? colour[c] : grey;
    if (values[0] > 0 && values[0] < 1)
        tell(&self->config.listener, RN_WARNING,
             "%s: data.%s looks like 0-1 units, but pixels run from 0 to 255: multiply it by 255",
             place_of_data_key(&self->config, key), key);
    return RN_OK;
}

/* A model that is resumed or used keeps the range that it was trained with, even an empty one. */
static rn_status settle_range(run *self)
{
    const json_t *recorded = json_object_get(self->loaded.preprocessing, "pixel_range");
    decoding_settings *decoding = &self->config.data.decoding;

    if (json_array_size(recorded) == 2 && decoding->stretch_range && !decoding->pixel_range.count &&
        self->job.kind != RN_JOB_PREDICT) {
        double *ends = NEW(&self->config.pool, 2, double);

        NEED(ends);
        for (size_t i = 0; i < 2; i++)
            ends[i] = json_number_value(json_array_get(recorded, i));
        decoding->pixel_range = (rn_reals){ends, 2};
    }
    const bool is_settled = recorded || self->job.kind == RN_JOB_PREDICT;

    return settle_decoding(&self->config, is_settled ? NULL : first_set(self));
}

/* Training's random crops need more detail than scoring does, so its set has readers of its own. */
static rn_status settle_detail(run *self)
{
    const preprocessing *how = &self->how;
    framing framing = {
        .height = how->height, .width = how->width, .views = &how->centre, .view_count = 1};
    dataset *train = &self->data[RN_TRAIN];

    if (!how->settings->decoding.reduce_jpeg)
        return RN_OK;
    self->readers.least_side = side_needed(how->settings, &framing);
    if (!train->path)
        return RN_OK;
    NEED(train->readers = NEW(&self->config.pool, 1, readers));
    *train->readers = self->readers;
    train->readers->original = &self->readers;
    framing.random = &(rn_random){0};
    train->readers->least_side = side_needed(how->settings, &framing);
    return RN_OK;
}

rn_status settle_preprocessing(run *self)
{
    const data_settings *data = &self->config.data;
    const rn_set *own =
        first_set(self) && first_set(self)->set_reader ? &first_set(self)->set : NULL;
    const rn_ints size = data->size;
    preprocessing *how = &self->how;

    how->settings = data;
    how->clips = data->frames > 0;
    how->frames = MAX(1, data->frames);
    how->frame_interval = data->frame_interval;
    how->centre = (rn_view){.crop_ratio = data->crop_ratio, .x = 1, .y = 1, .grain = 2};
    how->height = size.count ? size.items[0] : own ? own->height : USUAL_SIDE;
    how->width = size.count ? size.items[size.count - 1] : own ? own->width : USUAL_SIDE;
    if (MAX(how->height, how->width) > MAX_SIDE)
        return refuse("the pictures are past the limit of %d a side; set data.size", MAX_SIDE);
    TRY(choose_channels(data, first_set(self), &how->channels));
    TRY(per_channel(self, "mean", data->mean, imagenet_mean,
                    data->flow ? FLOW_MEAN : imagenet_grey_mean, how->mean));
    TRY(per_channel(self, "std", data->std, imagenet_std, data->flow ? FLOW_STD : imagenet_grey_std,
                    how->std));
    TRY(settle_detail(self));
    for (size_t phase = 0; phase < COUNT(self->data); phase++)
        if (self->data[phase].path)
            survey_sizes(&self->data[phase]);
    return settle_range(self);
}

static const char *text_of(run *self, const char *key)
{
    const setting *setting = find_setting(find_group(&self->config, "data"), key);

    return format_value(&self->config.pool, setting->option, setting->field);
}

static json_t *decoding_as_json(const preprocessing *how)
{
    const decoding_settings *settings = &how->settings->decoding;
    json_t *background = json_array(), *range = json_array();

    EACH(level, settings->background)
        json_array_append_new(background, json_integer(*level));
    EACH(end, settings->pixel_range)
        json_array_append_new(range, json_value(*end));
    return json_pack("{sb sb so sb so sb sb}", "tone_map", settings->tone_map, "blend_alpha",
                     settings->blend_alpha, "background", background, "stretch_range",
                     settings->stretch_range, "pixel_range", range, "reduce_jpeg",
                     settings->reduce_jpeg, "page_bands", settings->page_bands);
}

json_t *preprocessing_as_json(run *self)
{
    const preprocessing *how = &self->how;
    json_t *mean = json_array(), *std = json_array();

    for (int64_t c = 0; c < how->channels; c++) {
        json_array_append_new(mean, json_real(how->mean[c]));
        json_array_append_new(std, json_real(how->std[c]));
    }
    json_t *all = json_pack("{s[ii] si ss ss sf so so}", "size", (int)how->height, (int)how->width,
                            "channels", (int)how->channels, "resize", text_of(self, "resize"),
                            "interpolation", text_of(self, "interpolation"), "crop_ratio",
                            how->settings->crop_ratio, "mean", mean, "std", std);

    if (how->clips)
        json_object_update_new(all, json_pack("{si ss so so sb si}", "frames", (int)how->frames,
                                              "sampling", text_of(self, "sampling"),
                                              "frame_interval", json_value(how->frame_interval),
                                              "fps", json_value(how->settings->fps), "repeat_last",
                                              how->settings->repeat_last, "flow",
                                              (int)how->settings->flow));
    json_object_update_new(all, decoding_as_json(how));
    return all;
}

/* A key of decoding that a model does not record was off or unset when it was trained. */
static const char *newly_in_force(const json_t *ours, const json_t *theirs)
{
    for (const rn_option *option = decoding_options; theirs && option->name; option++) {
        const json_t *value = json_object_get(ours, option->name);

        if (!json_object_get(theirs, option->name) &&
            (json_is_true(value) || json_array_size(value)))
            return option->name;
    }
    return NULL;
}

const char *changed_preprocessing(run *self)
{
    json_t *ours = preprocessing_as_json(self), *theirs;
    const char *key;

    json_object_foreach(self->loaded.preprocessing, key, theirs)
        if (!json_equal(theirs, json_object_get(ours, key)))
            break;
    key = key ? key : newly_in_force(ours, self->loaded.preprocessing);
    json_decref(ours);
    return key;
}
