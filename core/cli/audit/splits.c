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

static rn_status settle_classes(audit *self, class_index *known)
{
    rn_texts names = self->config.data.classes;
    char *end = NULL;
    const int64_t count = names.count == 1 ? strtoll(names.items[0], &end, 10) : 0;

    if (end && !*end)
        TRY_IN(numbered_classes(self->pool, count, &names), "data.classes");
    if (!names.count)
        TRY(classes_found(&self->splits[self->first_split], &names));
    EACH(name, names)
        APPEND(self->pool, self->classes, *name);
    self->model_classes = names.count;
    return index_classes(names, known);
}

/* A label that is no class is given a number past the model's. */
static rn_status number_labels(audit *self, dataset *data, const class_index *known,
                               json_t *unknown)
{
    EACH(record, data->records) {
        const char *name = data->labels.items[record->label].name;

        if ((record->label = class_of(known, data, name)) >= 0)
            continue;
        if (!json_object_get(unknown, name)) {
            json_t *number = json_integer((json_int_t)self->classes.count);

            NEED(json_object_set_new_nocheck(unknown, name, number) == 0);
            APPEND(self->pool, self->classes, name);
        }
        record->label = (int32_t)json_integer_value(json_object_get(unknown, name));
    }
    return RN_OK;
}

static rn_status label_splits(audit *self, class_index *known, json_t *unknown)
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
    class_index known = {0};
    json_t *unknown = json_object();
    const rn_status status = label_splits(self, &known, unknown);

    json_decref(known.numbers);
    json_decref(unknown);
    return status == RN_OK ? list_samples(self) : status;
}
