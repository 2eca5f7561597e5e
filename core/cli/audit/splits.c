/* Opens the data as a run would, but goes on where that would stop. */
#include "core/cli/audit/audit.h"

#include <stdlib.h>

const char *const split_names[SPLITS] = {
    [RN_TRAIN] = "train", [RN_VAL] = "val", [RN_TEST] = "test"};

static void give_up_on(audit *self, int split)
{
    add_finding(self, true, "unusable_split", "A split cannot be opened",
                json_pack("[{ss so}]", "split", split_names[split], "reason", json_text(reason())));
    dataset_close(&self->splits[split]);
    self->splits[split] = (dataset){0};
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static rn_status add_class(audit *self, json_t *numbers, const char *name)
{
    const json_int_t number = (json_int_t)self->classes.count;

    NEED(json_object_set_new_nocheck(numbers, name, json_integer(number)) == 0);
    APPEND(self->pool, self->classes, name);
    return RN_OK;
}

static rn_status settle_classes(audit *self, json_t *known)
{
    dataset unlabelled = {.pool = self->pool};
    rn_texts names = self->config.data.classes;

    if (names.count == 1 && is_number(names.items[0]))
        TRY_IN(numbered_classes(self->pool, strtoll(names.items[0], NULL, 10), &names),
               "data.classes");
    if (!names.count)
        TRY(classes_found(&self->splits[self->first_split], &names));
    EACH(name, names)
        TRY(add_class(self, known, *name));
    self->model_classes = names.count;
    return match_classes(&unlabelled, names); /* which checks the names themselves */
}

/* By match_classes's rule; but a label that is no class is given a number past the model's. */
static rn_status number_labels(audit *self, dataset *data, json_t *known, json_t *unknown)
{
    bool numbers_are_names = true;

    for (int64_t i = 0; i < self->model_classes; i++)
        numbers_are_names &= is_number(self->classes.items[i]);
    EACH(record, data->records) {
        const char *name = data->labels.items[record->label].name;
        const json_t *named = data->set_reader ? NULL : json_object_get(known, name);
        const bool by_position = data->set_reader || (is_number(name) && !numbers_are_names);
        const int64_t position = by_position ? strtoll(name, NULL, 10) : INT64_MAX;

        if (!named && position >= self->model_classes) {
            if (!json_object_get(unknown, name))
                TRY(add_class(self, unknown, name));
            named = json_object_get(unknown, name);
        }
        record->label = (int32_t)(named ? json_integer_value(named) : position);
    }
    return RN_OK;
}

static rn_status label_splits(audit *self, json_t *known, json_t *unknown)
{
    const data_settings *data = &self->config.data;
    dataset *train = &self->splits[RN_TRAIN];

    TRY(settle_classes(self, known));
    for (int split = 0; split < SPLITS; split++)
        TRY(number_labels(self, &self->splits[split], known, unknown));
    if (data->holdout > 0 && train->path && !*data->val &&
        hold_out(train, &self->splits[RN_VAL], (int64_t)self->classes.count, data->holdout,
                 self->config.run.seed) != RN_OK)
        give_up_on(self, RN_VAL);
    return RN_OK;
}

static rn_status list_samples(audit *self)
{
    size_t total = 0;

    for (int split = 0; split < SPLITS; split++)
        total += self->splits[split].records.count;
    NEED(self->samples.items = NEW(self->pool, total, sample));
    for (int split = 0; split < SPLITS; split++)
        for (int64_t i = 0; i < dataset_size(&self->splits[split]); i++)
            self->samples.items[self->samples.count++] = (sample){
                .split = split, .label = self->splits[split].records.items[i].label, .index = i};
    return RN_OK;
}

rn_status open_splits(audit *self)
{
    data_settings *data = &self->config.data;
    const char *const paths[] = {data->train, data->val,
                                 same(data->test, data->val) ? "" : data->test};
    const char *const labels[] = {data->train_labels, data->val_labels, data->test_labels};

    if (!*data->train && !*data->val && !*data->test)
        return refuse("there is no data to check: set data.train");
    self->readers.config = &self->config;
    self->skips = data->on_error == ON_ERROR_SKIP;
    data->on_error = ON_ERROR_SKIP; /* a list then keeps its missing files, to be reported */
    for (int split = 0; split < SPLITS; split++)
        if (*paths[split] && dataset_open(&self->splits[split], &self->readers, paths[split],
                                          labels[split]) != RN_OK)
            give_up_on(self, split);
    while (!self->splits[self->first_split].path)
        if (++self->first_split == SPLITS)
            return RN_OK;
    const dataset *first = &self->splits[self->first_split];

    self->channels = data->flow          ? 2
                     : data->channels    ? data->channels
                     : first->set_reader ? first->set.channels
                                         : 3;
    if (self->channels < 1 || self->channels > MAX_INPUT_CHANNELS)
        return fail("expected from 1 to %d channels in the data", MAX_INPUT_CHANNELS);
    json_t *known = json_object(), *unknown = json_object();
    const rn_status status = label_splits(self, known, unknown);

    json_decref(known);
    json_decref(unknown);
    return status == RN_OK ? list_samples(self) : status;
}
