/* Opens the data that a job needs, and settles its classes. */
#include "core/run/inputs.h"

#include "core/data/index/classes.h"
#include "core/data/index/copies.h"
#include "core/data/index/holdout.h"
#include "core/data/index/source.h"
#include "core/run/preprocessing.h"
#include "core/run/run.h"

#include <inttypes.h>
#include <stdlib.h>

const char *place_of_data_key(const config *config, const char *key)
{
    return find_setting(find_group(config, "data"), key)->origin.place;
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

static rn_status open_source(source *source)
{
    if (!*source->path)
        return RN_OK;
    const rn_status status = source_open(source);

    for (int32_t split = 0; split < SPLITS; split++)
        if (source->into[split])
            tell_omissions(source->into[split]);
    TRY_IN(status, "data.%s", split_names[source->split]);
    return RN_OK;
}

/* data.train, with those of its other splits that no key gives. */
static source training_source(run *self)
{
    const data_settings *data = &self->config.data;
    source source = source_for(&self->readers, RN_TRAIN, &self->data[RN_TRAIN],
                               self->classes.count ? self->classes : data->classes);

    if (!*data->val)
        source.into[RN_VAL] = &self->data[RN_VAL];
    if (self->job.kind == RN_JOB_TEST && !*data->val && !*data->test)
        source.into[RN_TEST] = &self->data[RN_TEST];
    return source;
}

/* A test must hold out what the checkpoint's run did, or it would score training samples. */
static rn_status split_off(run *self)
{
    const entry *its_seed = self->job.kind == RN_JOB_TEST
                                ? find_entry(find_section(&self->loaded.config, "run"), "seed")
                                : NULL;
    const int64_t seed = its_seed ? strtoll(its_seed->text, NULL, 10) : self->config.run.seed;
    dataset *val = &self->data[RN_VAL];

    TRY(hold_out(&self->data[RN_TRAIN], val, self->classes.count, seed));
    if (its_seed &&
        stored_hash(&self->loaded, "data", RN_VAL) != dataset_fingerprint(val, self->classes))
        return refuse("data.holdout would not give the samples that %s was validated on; set "
                      "data.test",
                      self->loaded.file.path);
    return RN_OK;
}

static rn_status settle_classes(run *self, class_index *index)
{
    if (!self->classes.count)
        TRY(choose_classes(&self->config, first_set(self), &self->classes));
    return index->sorted ? RN_OK : index_classes(&self->config.pool, self->classes, index);
}

static rn_status label_set(run *self, dataset *data, class_index *index)
{
    const dataset *train = &self->data[RN_TRAIN];

    if (!data->path)
        return RN_OK;
    TRY(settle_classes(self, index));
    return match_classes(data, index, train->path ? train : NULL);
}

static rn_status open_training_data(run *self, class_index *index)
{
    source source = training_source(self);
    dataset *train = &self->data[RN_TRAIN], *val = &self->data[RN_VAL];

    TRY(open_source(&source));
    for (int32_t split = 0; split < SPLITS; split++)
        if (source.into[split])
            TRY(label_set(self, source.into[split], index));
    if (self->config.data.holdout <= 0 || !train->path || *self->config.data.val)
        return RN_OK;
    if (!val->path)
        return split_off(self);
    tell(&self->config.listener, RN_INFO,
         "data.holdout is not needed, as data.train has a validation split");
    return RN_OK;
}

static rn_status open_scored_data(run *self, int32_t key, dataset *into, class_index *index)
{
    source source = source_for(&self->readers, key, into,
                               self->classes.count ? self->classes : self->config.data.classes);

    TRY(open_source(&source));
    return label_set(self, into, index);
}

/* A held-out part has been compared already. */
static rn_status compare_with_training(const run *self, dataset *scored)
{
    const dataset *train = &self->data[RN_TRAIN];

    return train->path && scored->labels.count ? count_also_trained(train, scored) : RN_OK;
}

static rn_status open_for_training(run *self, class_index *index)
{
    if (self->job.kind == RN_JOB_TRAIN && !*self->config.data.train)
        return refuse("there is no training data: set data.train");
    TRY(open_training_data(self, index));
    if (*self->config.data.val)
        TRY(open_scored_data(self, RN_VAL, &self->data[RN_VAL], index));
    TRY(settle_classes(self, index));
    return compare_with_training(self, &self->data[RN_VAL]);
}

/* A test can do without the training data, which may be gone, but is the better for it. */
static void try_training_data(run *self, class_index *index)
{
    const listener listener = self->config.listener;

    if (is_pipe(self->config.data.train))
        return;
    self->config.listener.hear = NULL;
    if (open_training_data(self, index) != RN_OK)
        dataset_close(&self->data[RN_TRAIN]);
    self->config.listener = listener;
    forget_reason();
}

static rn_status open_for_test(run *self, class_index *index)
{
    const data_settings *data = &self->config.data;
    dataset *scored = &self->data[RN_TEST], *val = &self->data[RN_VAL];
    const bool is_given = *data->test || *data->val;
    const bool needs_train = !is_given || (!self->classes.count && !data->classes.count);

    if (needs_train)
        TRY(open_training_data(self, index));
    else
        try_training_data(self, index);
    if (is_given)
        TRY(open_scored_data(self, *data->test ? RN_TEST : RN_VAL, scored, index));
    else if (!scored->path) {
        *scored = *val;
        *val = (dataset){0};
    }
    dataset_close(val);
    if (!scored->path)
        return refuse("there is nothing to score: set data.test or data.val");
    TRY(compare_with_training(self, scored));
    if (!needs_train)
        dataset_close(&self->data[RN_TRAIN]);
    return RN_OK;
}

static rn_status open_for_prediction(run *self, class_index *index)
{
    dataset *data = &self->data[RN_TEST];
    const rn_status status = self->job.inputs.count
                                 ? dataset_gather(data, &self->readers, self->job.inputs)
                                 : load_all_readers(&self->readers);

    tell_omissions(data);
    TRY(status);
    return data->labels.count ? label_set(self, data, index) : settle_classes(self, index);
}

rn_status open_inputs(run *self)
{
    const int32_t kind = self->job.kind;
    class_index index = {0};

    self->readers.config = &self->config;
    self->canvas = canvas_for(&self->config.data);
    self->cache_budget = self->config.data.cache_mib << 20;
    /* A resume finds its classes afresh, so that its fingerprints show whether they changed. */
    if (kind == RN_JOB_TEST || kind == RN_JOB_PREDICT)
        self->classes = self->loaded.classes;
    TRY(kind == RN_JOB_TEST      ? open_for_test(self, &index)
        : kind == RN_JOB_PREDICT ? open_for_prediction(self, &index)
                                 : open_for_training(self, &index));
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
