#include "core/loop/preprocessing.h"

#include "core/config/value.h"
#include "core/loop/run.h"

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
    return per_channel(self, "std", data->std, imagenet_std,
                       data->flow ? FLOW_STD : imagenet_grey_std, how->std);
}

static const char *text_of(run *self, const char *key)
{
    const setting *setting = find_setting(find_group(&self->config, "data"), key);

    return format_value(&self->config.pool, setting->option, setting->field);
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
    return all;
}

const char *changed_preprocessing(run *self)
{
    json_t *ours = preprocessing_as_json(self), *theirs;
    const char *key;

    json_object_foreach(self->loaded.preprocessing, key, theirs)
        if (!json_equal(theirs, json_object_get(ours, key)))
            break;
    json_decref(ours);
    return key;
}
