/* Opens the data that a job needs, and settles its classes. */
#include "core/loop/inputs.h"

#include "core/loop/preprocessing.h"
#include "core/loop/run.h"

#include <inttypes.h>
#include <stdlib.h>

const char *place_of_data_key(const config *config, const char *key)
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

const dataset *first_set(const run *self)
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
               place_of_data_key(config, "classes"));
    if (classes->count)
        return RN_OK;
    return first ? classes_found(first, classes)
                 : refuse("the classes are unknown: set data.train, or data.classes");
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
