/* Opens the data that a job needs, and settles its classes. */
#include "../vision.h"

#include "../index/copies.h"
#include "../index/holdout.h"
#include "../index/location.h"
#include "../index/targets.h"

#include <inttypes.h>
#include <stdlib.h>

const dataset *first_split(const vision *self)
{
    for (size_t split = 0; split < COUNT(self->splits); split++)
        if (self->splits[split].path)
            return &self->splits[split];
    return NULL;
}

static rn_status choose_classes(const vision *self, const dataset *first, rn_texts *classes)
{
    char *end = NULL;

    *classes = self->settings.classes;
    const int64_t count = classes->count == 1 ? strtoll(classes->items[0], &end, 10) : 0;

    if (end && !*end)
        TRY_IN(numbered_classes(self->source->pool, count, classes), "%s: data.classes",
               place_of_key(self, "classes"));
    if (classes->count)
        return RN_OK;
    return first ? classes_found(first, classes)
                 : refuse("the classes are unknown: set data.train, or data.classes");
}

rn_status prepare_labels(const vision *self, dataset *data, rn_texts *classes, class_index *index)
{
    const bool are_known = classes->count || self->settings.classes.count;

    if (data && !are_known)
        TRY(read_targets(data, NULL));
    if (!classes->count)
        TRY(choose_classes(self, data, classes));
    if (!index->sorted)
        TRY(index_classes(self->source->pool, *classes, index));
    return data && are_known ? read_targets(data, index) : RN_OK;
}

static rn_status open_location(location *location)
{
    if (!*location->path)
        return RN_OK;
    const rn_status status = location_open(location);

    for (int32_t split = 0; split < RN_SPLITS; split++)
        if (location->into[split])
            tell_omissions(location->into[split]);
    TRY_IN(status, "data.%s", split_names[location->split]);
    return RN_OK;
}

/* data.train, with those of its other splits that no key gives. */
static location training_location(vision *self, const rn_source_job *job)
{
    const data_settings *data = &self->settings;
    location location =
        location_for(&self->readers, RN_TRAIN, &self->splits[RN_TRAIN],
                     self->source->classes.count ? self->source->classes : data->classes);

    if (!*data->val)
        location.into[RN_VAL] = &self->splits[RN_VAL];
    if (job->kind == RN_JOB_TEST && !*data->val && !*data->test)
        location.into[RN_TEST] = &self->splits[RN_TEST];
    return location;
}

/* A test must hold out what the checkpoint's run did, or it would score training samples. */
static rn_status split_off(vision *self, const rn_source_job *job)
{
    const char *its_seed = job->kind == RN_JOB_TEST ? job->stored.seed : NULL;
    const int64_t seed = its_seed ? strtoll(its_seed, NULL, 10) : job->seed;
    dataset *val = &self->splits[RN_VAL];

    TRY(hold_out(&self->splits[RN_TRAIN], val, self->source->classes.count, seed));
    if (its_seed &&
        job->stored.fingerprints[RN_VAL] != dataset_fingerprint(val, self->source->classes))
        return refuse("data.holdout would not give the samples that %s was validated on; set "
                      "data.test",
                      job->stored.path);
    return RN_OK;
}

static rn_status settle_classes(vision *self, class_index *index)
{
    return prepare_labels(self, NULL, &self->source->classes, index);
}

static rn_status label_set(vision *self, dataset *data, class_index *index)
{
    const dataset *train = &self->splits[RN_TRAIN];

    if (!data->path)
        return RN_OK;
    TRY(prepare_labels(self, data, &self->source->classes, index));
    return match_classes(data, index, train->path ? train : NULL);
}

static rn_status open_training_data(vision *self, const rn_source_job *job, class_index *index)
{
    location location = training_location(self, job);
    dataset *train = &self->splits[RN_TRAIN], *val = &self->splits[RN_VAL];

    TRY(open_location(&location));
    for (int32_t split = 0; split < RN_SPLITS; split++)
        if (location.into[split])
            TRY(label_set(self, location.into[split], index));
    if (self->settings.holdout <= 0 || !train->path || *self->settings.val)
        return RN_OK;
    if (!val->path)
        return split_off(self, job);
    tell(&self->listener, RN_INFO,
         "data.holdout is not needed, as data.train has a validation split");
    return RN_OK;
}

static rn_status open_scored_data(vision *self, int32_t key, dataset *into, class_index *index)
{
    location location =
        location_for(&self->readers, key, into,
                     self->source->classes.count ? self->source->classes : self->settings.classes);

    TRY(open_location(&location));
    return label_set(self, into, index);
}

/* A held-out part has been compared already. */
static rn_status compare_with_training(const vision *self, dataset *scored)
{
    const dataset *train = &self->splits[RN_TRAIN];

    return train->path && scored->labels.count ? count_also_trained(train, scored) : RN_OK;
}

static rn_status open_for_training(vision *self, const rn_source_job *job, class_index *index)
{
    if (job->kind == RN_JOB_TRAIN && !*self->settings.train)
        return refuse("there is no training data: set data.train");
    TRY(open_training_data(self, job, index));
    if (*self->settings.val)
        TRY(open_scored_data(self, RN_VAL, &self->splits[RN_VAL], index));
    TRY(settle_classes(self, index));
    TRY(settle_scale(self, job));
    if (list_groups(&self->splits[RN_TRAIN], &self->source->groups) != RN_OK) {
        tell(&self->listener, RN_WARNING, "the samples are taken to have no groups: %s", reason());
        forget_reason();
    }
    return compare_with_training(self, &self->splits[RN_VAL]);
}

/* A test can do without the training data, which may be gone, but is the better for it. */
static void try_training_data(vision *self, const rn_source_job *job, class_index *index)
{
    const listener listener = self->listener;

    if (is_pipe(self->settings.train))
        return;
    self->listener.hear = NULL;
    if (open_training_data(self, job, index) != RN_OK)
        dataset_close(&self->splits[RN_TRAIN]);
    self->listener = listener;
    forget_reason();
}

static rn_status open_for_test(vision *self, const rn_source_job *job, class_index *index)
{
    const data_settings *data = &self->settings;
    dataset *scored = &self->splits[RN_TEST], *val = &self->splits[RN_VAL];
    const bool is_given = *data->test || *data->val;
    const bool needs_train = job->wants_training_data || !is_given ||
                             (!self->source->classes.count && !data->classes.count);

    if (needs_train)
        TRY(open_training_data(self, job, index));
    else
        try_training_data(self, job, index);
    if (is_given)
        TRY(open_scored_data(self, *data->test ? RN_TEST : RN_VAL, scored, index));
    else if (!scored->path) {
        *scored = *val;
        *val = (dataset){0};
    }
    dataset_close(val);
    if (!scored->path && !job->wants_training_data)
        return refuse("there is nothing to score: set data.test or data.val");
    TRY(compare_with_training(self, scored));
    TRY(settle_scale(self, job));
    if (!needs_train)
        dataset_close(&self->splits[RN_TRAIN]);
    return RN_OK;
}

static rn_status open_for_prediction(vision *self, const rn_source_job *job, class_index *index)
{
    dataset *data = &self->splits[RN_TEST];
    const rn_status status =
        job->inputs.count    ? dataset_gather(data, &self->readers, job->inputs, job->takes_list)
        : job->awaits_inputs ? load_main_readers(&self->readers)
                             : load_all_readers(&self->readers);

    tell_omissions(data);
    TRY(status);
    if (!self->source->classes.count) /* a model without a head */
        return RN_OK;
    TRY(data->labels.count && !has_targets(&self->readers) ? label_set(self, data, index)
                                                           : settle_classes(self, index));
    return settle_scale(self, job);
}

static rn_status open_splits(vision *self, const rn_source_job *job)
{
    class_index index = {0};

    TRY(adopt_task(self, job));
    if (job->takes_videos && !self->settings.frames)
        TRY(take_videos(self));
    /* A resume finds its classes afresh, so that its fingerprints show whether they changed. */
    if (job->kind == RN_JOB_TEST || job->kind == RN_JOB_PREDICT)
        self->source->classes = job->stored.classes;
    TRY(job->kind == RN_JOB_TEST      ? open_for_test(self, job, &index)
        : job->kind == RN_JOB_PREDICT ? open_for_prediction(self, job, &index)
                                      : open_for_training(self, job, &index));
    settle_task(&self->readers, RN_SINGLE_LABEL);
    for (dataset *data = self->splits; data < self->splits + RN_SPLITS; data++)
        if (job->kind == RN_JOB_TRAIN && data->path && !data->set_reader)
            NEED(data->cache = cache_new(data->pool, dataset_size(data), &self->cache_budget));
    if (job->kind == RN_JOB_TEST)
        recognize_test_data(&self->splits[RN_TEST], &job->stored);
    TRY(settle_length(self, job));
    return settle_preprocessing(self, job);
}

static void borrow_validation(vision *self, const vision *parent)
{
    self->is_borrowed = true;
    self->splits[RN_TEST] = parent->splits[RN_VAL];
    self->source->classes = parent->source->classes;
    self->source->task = parent->source->task;
    self->source->target_mean = parent->source->target_mean;
    self->source->target_std = parent->source->target_std;
    self->preprocessing = parent->preprocessing;
    self->preprocessing.keep_bytes = false;
    self->hook_canvas = canvas_for(&parent->settings);
}

static rn_split_facts facts_of(const dataset *data, rn_texts classes, bool wants_digest)
{
    return (rn_split_facts){.count = dataset_size(data),
                            .path = data->path,
                            .is_one_file = data->set_reader,
                            .also_trained = data->also_trained,
                            .fingerprint = dataset_fingerprint(data, classes),
                            .digest = wants_digest ? dataset_digest(data) : 0};
}

vision *start_source(rn_source *source)
{
    vision *self = source->state;

    share_reasons(source->host->reason_buffer);
    self->source = source;
    source->task = self->settings.task == TASK_AUTO ? TASK_UNSETTLED : self->settings.task - 1;
    self->listener = *source->listener;
    self->readers = readers_for(source, &self->settings, &self->listener);
    self->hook_canvas = canvas_for(&self->settings);
    self->cache_budget = self->settings.cache_mib << 20;
    return self;
}

rn_status vision_open(rn_source *source, const rn_source_job *job)
{
    vision *self = start_source(source);
    const preprocessing *settled = &self->preprocessing;

    if (job->parent)
        borrow_validation(self, job->parent->state);
    else
        TRY(open_splits(self, job));
    for (int32_t split = 0; split < RN_SPLITS; split++)
        source->splits[split] = facts_of(&self->splits[split], source->classes, job->wants_digests);
    source->shape = (rn_sample_shape){settled->frames, settled->height, settled->width,
                                      settled->frame_interval};
    source->workers = (int)self->settings.workers;
    source->skips = self->settings.on_error == ON_ERROR_SKIP;
    return job->awaits_inputs ? vision_take_inputs(source, (rn_texts){0}) : RN_OK;
}

rn_status vision_take_inputs(rn_source *source, rn_texts paths)
{
    vision *self = source->state;
    dataset *data = &self->splits[RN_TEST];

    pool_free(&self->input_memory);
    *data = (dataset){
        .path = "the last inputs", .readers = &self->readers, .pool = &self->input_memory};
    source->splits[RN_TEST].count = 0;
    if (is_supplied(data))
        return refuse("%s: data.dataset finds the samples at a path itself, so give its paths on "
                      "the command line",
                      place_of_key(self, "dataset"));
    EACH(path, paths) {
        TRY(load_readers_for(&self->readers, *path));
        TRY(dataset_add(data, (record){.file = *path}));
    }
    source->splits[RN_TEST].count = paths.count;
    return paths.count ? dataset_finish(data) : RN_OK;
}

void vision_close(rn_source *source)
{
    vision *self = source->state;

    canvas_free(&self->hook_canvas);
    for (int32_t split = 0; split < RN_SPLITS && !self->is_borrowed; split++) {
        cache_empty(self->splits[split].cache);
        dataset_close(&self->splits[split]);
    }
    pool_free(&self->input_memory);
    close_supplies(self->readers.supplies);
}
