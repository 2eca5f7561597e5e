/* Opens the data that a job needs, and settles its classes and preprocessing. */
#include "core/loop/run.h"

#include "core/config/value.h"

#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_SIDE = 224, MAX_SIDE = 16384, USUAL_CHANNELS = 3, FLOW_MEAN = 128, FLOW_STD = 128 };

static const double imagenet_mean[] = {123.675, 116.28, 103.53}, imagenet_grey_mean = 117.04;
static const double imagenet_std[] = {58.395, 57.12, 57.375}, imagenet_grey_std = 57.53;

static const char *place_of(const config *config, const char *key)
{
    return find_setting(find_group(config, "data"), key)->origin.place;
}

static rn_status open_set(run *self, int32_t phase, const char *key, const char *path,
                          const char *labels)
{
    if (*path)
        TRY_IN(dataset_open(&self->data[phase], &self->readers, path, labels), "data.%s", key);
    return RN_OK;
}

static rn_status open_sets(run *self)
{
    const data_settings *data = &self->config.data;
    const int32_t kind = self->job.kind, scored = kind == RN_JOB_TEST ? RN_TEST : RN_VAL;

    if (kind == RN_JOB_PREDICT)
        return self->job.inputs.count
                   ? dataset_gather(&self->data[RN_TEST], &self->readers, self->job.inputs)
                   : load_all_readers(&self->readers);
    if (kind == RN_JOB_TRAIN && !*data->train)
        return refuse("there is no training data: set data.train");
    if (kind == RN_JOB_TEST && !*data->test && !has_validation(&self->config))
        return refuse("there is nothing to score: set data.test or data.val");
    if (kind != RN_JOB_TEST || (!*data->test && !*data->val) ||
        (!self->loaded.classes.count && !data->classes.count))
        TRY(open_set(self, RN_TRAIN, "train", data->train, data->train_labels));
    if (kind == RN_JOB_TEST && *data->test)
        return open_set(self, RN_TEST, "test", data->test, data->test_labels);
    return open_set(self, scored, "val", data->val, data->val_labels);
}

static const dataset *first_set(const run *self)
{
    for (size_t phase = 0; phase < COUNT(self->data); phase++)
        if (self->data[phase].path)
            return &self->data[phase];
    return NULL;
}

rn_status choose_classes(config *config, const dataset *first, rn_texts *classes)
{
    char *end = NULL;

    *classes = config->data.classes;
    const int64_t count = classes->count == 1 ? strtoll(classes->items[0], &end, 10) : 0;

    if (end && !*end)
        TRY_IN(numbered_classes(&config->pool, count, classes), "%s: data.classes",
               place_of(config, "classes"));
    if (classes->count)
        return RN_OK;
    return first ? classes_found(first, classes)
                 : refuse("the classes are unknown: set data.train, or data.classes");
}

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

bool was_trained_with(const run *self, int32_t phase, uint64_t fingerprint)
{
    const json_t *fingerprints = json_object_get(self->loaded.progress, "data");
    const char *saved = json_string_value(json_array_get(fingerprints, (size_t)phase));

    return saved && strtoull(saved, NULL, 16) == fingerprint;
}

/* A test must hold out what the checkpoint's run did, or it would score training samples. */
static rn_status split_off(run *self, dataset *scored)
{
    const entry *its_seed = find_entry(find_section(&self->loaded.config, "run"), "seed");
    const int64_t seed = its_seed ? strtoll(its_seed->text, NULL, 10) : self->config.run.seed;

    TRY(hold_out(&self->data[RN_TRAIN], scored, self->classes.count, self->config.data.holdout,
                 seed));
    if (its_seed && !was_trained_with(self, RN_VAL, dataset_fingerprint(scored, self->classes)))
        return refuse("data.holdout would not give the samples that %s was validated on; set "
                      "data.test",
                      self->loaded.file.path);
    return RN_OK;
}

static rn_status label_sets(run *self)
{
    dataset *scored = &self->data[self->job.kind == RN_JOB_TEST ? RN_TEST : RN_VAL];

    for (size_t phase = 0; phase < COUNT(self->data); phase++)
        if (self->data[phase].labels.count)
            TRY(match_classes(&self->data[phase], self->classes));
    return self->config.data.holdout > 0 && self->data[RN_TRAIN].path && !scored->path
               ? split_off(self, scored)
               : RN_OK;
}

static rn_status per_channel(run *self, const char *key, rn_reals given, const double *colour,
                             double grey, double *values)
{
    const int64_t channels = self->how.channels;

    if (given.count > 1 && given.count != channels)
        return refuse("%s: data.%s has %" PRId64 " values, and there are %" PRId64 " channels",
                      place_of(&self->config, key), key, given.count, channels);
    for (int64_t c = 0; c < channels; c++)
        values[c] = given.count ? given.items[c % given.count] : channels == 3 ? colour[c] : grey;
    if (values[0] > 0 && values[0] < 1)
        tell(&self->config.listener, RN_WARNING,
             "%s: data.%s looks like 0-1 units, but pixels run from 0 to 255: multiply it by 255",
             place_of(&self->config, key), key);
    return RN_OK;
}

static rn_status settle_preprocessing(run *self)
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

rn_status open_inputs(run *self)
{
    self->readers.config = &self->config;
    self->canvas = canvas_for(&self->config.data);
    self->cache_budget = self->config.data.cache_mib << 20;
    TRY(open_sets(self));
    if (!(self->classes = self->loaded.classes).count)
        TRY(choose_classes(&self->config, first_set(self), &self->classes));
    TRY(label_sets(self));
    for (int phase = RN_TRAIN; phase <= RN_VAL; phase++)
        self->fingerprints[phase] = dataset_fingerprint(&self->data[phase], self->classes);
    for (dataset *data = self->data; data < self->data + COUNT(self->data); data++)
        if (self->job.kind == RN_JOB_TRAIN && data->path && !data->set_reader)
            NEED(data->cache = cache_new(data->pool, dataset_size(data), &self->cache_budget));
    return settle_preprocessing(self);
}

void close_inputs(run *self)
{
    canvas_free(&self->canvas);
    for (size_t phase = 0; phase < COUNT(self->data); phase++) {
        cache_empty(self->data[phase].cache);
        dataset_close(&self->data[phase]);
    }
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

feed feed_for(run *self, int32_t phase)
{
    const bool wrapped = phase == RN_TEST && self->test_wrap.count;
    const int64_t workers = self->config.data.workers;

    return (feed){.data = &self->data[phase],
                  .how = &self->how,
                  .seed = self->config.run.seed,
                  .augment = phase == RN_TRAIN,
                  .shuffle = phase == RN_TRAIN && self->config.train.shuffle,
                  .views = wrapped ? self->test_wrap.views : &self->how.centre,
                  .view_count = wrapped ? self->test_wrap.count : 1,
                  .workers = workers ? (int)workers : self->network.backend.threads,
                  .listener = &self->config.listener};
}
