/* Opens the data as a run would, but goes on where that would stop. */
#include "audit.h"

#include "../decode/survey.h"
#include "../index/holdout.h"
#include "../index/location.h"
#include "../index/targets.h"
#include "../transform/sampling.h"

typedef struct labelling {
    class_index known;
    name_list classes; /* those, then the labels that are none of them */
    json_t *unknown;   /* their numbers, by name */
} labelling;

static rn_status show_omissions(audit *self, int split)
{
    EACH(one, self->splits[split].omitted)
        APPEND(self->pool, self->omitted, (rn_omission){split, one->path, one->reason});
    self->splits[split].omitted.count = 0;
    self->public.omitted = self->omitted.items;
    self->public.omitted_count = self->omitted.count;
    return RN_OK;
}

static rn_status give_up_on(audit *self, int split)
{
    NEED(self->public.splits[split].fault = pool_format(self->pool, "%s", reason()));
    dataset_close(&self->splits[split]);
    return RN_OK;
}

static rn_status find_classes(audit *self, dataset *data, labelling *labelling)
{
    rn_texts names = labelling->known.names;

    TRY(prepare_labels(self->vision, data, &names, &labelling->known));
    for (int64_t i = (int64_t)labelling->classes.count; i < names.count; i++)
        APPEND(self->pool, labelling->classes, names.items[i]);
    return RN_OK;
}

static rn_status add_unknown_classes(dataset *data, labelling *self)
{
    EACH(label, data->labels) {
        if (label->class >= 0)
            continue;
        if (!json_object_get(self->unknown, label->name)) {
            json_t *number = json_integer((json_int_t)self->classes.count);

            NEED(json_object_set_new_nocheck(self->unknown, label->name, number) == 0);
            APPEND(data->pool, self->classes, label->name);
        }
        label->class = (int32_t)json_integer_value(json_object_get(self->unknown, label->name));
    }
    return RN_OK;
}

static rn_status label_split(audit *self, dataset *data, labelling *labelling)
{
    const dataset *train = &self->splits[RN_TRAIN];

    TRY(find_classes(self, data, labelling));
    TRY(match_labels(data, &labelling->known, train->path ? train : NULL));
    TRY(add_unknown_classes(data, labelling));
    return apply_classes(data);
}

/* Training does not read the test split, so a fault that only that has is not the others'. */
static bool opens_without_test(audit *self, location *location)
{
    if (location->split != RN_TRAIN || !location->into[RN_TEST] || is_pipe(location->path) ||
        give_up_on(self, RN_TEST) != RN_OK)
        return false;
    location->into[RN_TEST] = NULL;
    for (int split = 0; split < RN_SPLITS; split++)
        dataset_close(&self->splits[split]);
    if (location_open(location) == RN_OK)
        return true;
    self->public.splits[RN_TEST].fault = NULL;
    return false;
}

/* What one key gives: for data.train, also those of its splits that have no key of their own. */
static rn_status open_key(audit *self, int32_t key, labelling *labelling)
{
    const data_settings *data = &self->vision->settings;
    location location =
        location_for(&self->vision->readers, key, &self->splits[key],
                     labelling->classes.count ? labelling->known.names : data->classes);

    location.keeps_missing = true;
    if (key == RN_TRAIN && !*data->val) {
        location.into[RN_VAL] = &self->splits[RN_VAL];
        location.into[RN_TEST] = *data->test ? NULL : &self->splits[RN_TEST];
    }
    bool is_open = location_open(&location) == RN_OK || opens_without_test(self, &location);

    for (int split = 0; split < RN_SPLITS; split++) {
        if (!location.into[split])
            continue;
        TRY(show_omissions(self, split));
        if (is_open && (!location.into[split]->path ||
                        label_split(self, location.into[split], labelling) == RN_OK))
            continue;
        if (is_open || split == key)
            TRY(give_up_on(self, split));
        dataset_close(location.into[split]);
        is_open &= split != key;
    }
    return RN_OK;
}

/* One path for both keys has the same samples for each, unless it has splits. */
static bool repeats_val(const audit *self)
{
    const dataset *val = &self->splits[RN_VAL], *test = &self->splits[RN_TEST];

    return same(self->vision->settings.val, self->vision->settings.test) &&
           dataset_fingerprint(val, (rn_texts){0}) == dataset_fingerprint(test, (rn_texts){0}) &&
           (!val->path || !val->records.items->file ||
            same(val->records.items->file, test->records.items->file));
}

static rn_status open_keys(audit *self, labelling *labelling)
{
    const data_settings *data = &self->vision->settings;
    const char *const paths[] = {data->train, data->val, data->test};
    dataset *train = &self->splits[RN_TRAIN], *val = &self->splits[RN_VAL];

    NEED(labelling->unknown);
    if (data->classes.count)
        TRY(find_classes(self, NULL, labelling));
    for (int32_t key = 0; key < RN_SPLITS; key++)
        if (*paths[key])
            TRY(open_key(self, key, labelling));
    if (*data->test && repeats_val(self)) {
        dataset_close(&self->splits[RN_TEST]);
        self->public.splits[RN_TEST].fault = NULL;
    }
    self->public.classes = texts_of(labelling->classes);
    self->public.model_classes = labelling->known.names.count;
    if (data->holdout > 0 && train->path && !*data->val && !val->path &&
        hold_out(train, val, self->public.classes.count, self->request->seed) != RN_OK)
        return give_up_on(self, RN_VAL);
    return RN_OK;
}

static rn_status show_split(const dataset *data, pool *pool, rn_audit_split *public)
{
    int32_t *labels = NEW(pool, dataset_size(data), int32_t);
    rn_audit_target *targets =
        NEW(pool, data->task == RN_SINGLE_LABEL ? 0 : dataset_size(data), rn_audit_target);

    NEED((public->labels = labels) && (public->targets = targets));
    public->is_open = data->path;
    EACH(record, data->records) {
        labels[public->count++] = (int32_t)(target_hash(data, record) & INT32_MAX);
        if (data->task != RN_SINGLE_LABEL) {
            const target *own = target_of(data, record);

            *targets++ = (rn_audit_target){own->count, own->tags, own->numbers};
        }
    }
    return RN_OK;
}

rn_status open_splits(audit *self)
{
    const data_settings *data = &self->vision->settings;
    const dataset *first = NULL;

    if (!*data->train && !*data->val && !*data->test)
        return refuse("there is no data to check: set data.train");
    self->public.clips = data->frames > 0;
    self->public.skips = data->on_error == ON_ERROR_SKIP;
    labelling labelling = {.unknown = json_object()};
    const rn_status status = open_keys(self, &labelling);

    json_decref(labelling.unknown);
    TRY(status);
    settle_task(&self->vision->readers, RN_SINGLE_LABEL);
    self->public.task = task_of(&self->vision->readers);
    for (int split = RN_SPLITS; split-- > 0;) {
        self->public.splits[split].name = split_names[split];
        first = self->splits[split].path ? &self->splits[split] : first;
        TRY(show_split(&self->splits[split], self->pool, &self->public.splits[split]));
    }
    TRY(choose_channels(data, first, &self->public.channels));
    self->public.stack_depth = stack_depth(data);
    self->public.channels /= self->public.stack_depth;
    if (first)
        survey_sizes(first);
    if (self->vision->readers.budget)
        budget_plan(self->vision->readers.budget, (int)self->public.workers);
    return settle_decoding(&self->vision->readers, first);
}
