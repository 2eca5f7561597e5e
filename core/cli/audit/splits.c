/* Opens the data as a run would, but goes on where that would stop. */
#include "core/cli/audit/audit.h"

#include "core/data/sampling.h"

static rn_status give_up_on(audit *self, int split)
{
    NEED(self->shown.splits[split].fault = pool_format(&self->config.pool, "%s", reason()));
    dataset_close(&self->splits[split]);
    self->splits[split] = (dataset){0};
    return RN_OK;
}

/* A label that is no class is added to them. */
static rn_status number_labels(dataset *data, const class_index *known, json_t *unknown,
                               name_list *classes)
{
    EACH(record, data->records) {
        const char *name = data->labels.items[record->label].name;

        if ((record->label = class_of(known, data, name)) >= 0)
            continue;
        if (!json_object_get(unknown, name)) {
            json_t *number = json_integer((json_int_t)classes->count);

            NEED(json_object_set_new_nocheck(unknown, name, number) == 0);
            APPEND(data->pool, *classes, name);
        }
        record->label = (int32_t)json_integer_value(json_object_get(unknown, name));
    }
    return RN_OK;
}

static rn_status label_splits(audit *self, const dataset *first, json_t *unknown)
{
    const data_settings *data = &self->config.data;
    dataset *train = &self->splits[RN_TRAIN];
    name_list classes = {0};
    class_index known;
    rn_texts names;

    TRY(choose_classes(&self->config, first, &names));
    TRY(index_classes(&self->config.pool, names, &known));
    EACH(name, names)
        APPEND(&self->config.pool, classes, *name);
    for (int split = 0; split < RN_SPLITS; split++)
        TRY(number_labels(&self->splits[split], &known, unknown, &classes));
    self->shown.classes = texts_of(classes);
    self->shown.model_classes = names.count;
    if (data->holdout > 0 && train->path && !*data->val &&
        hold_out(train, &self->splits[RN_VAL], (int64_t)classes.count, data->holdout,
                 self->config.run.seed) != RN_OK)
        return give_up_on(self, RN_VAL);
    return RN_OK;
}

static rn_status show_split(const dataset *data, pool *pool, rn_audit_split *shown)
{
    int32_t *labels = NEW(pool, dataset_size(data), int32_t);

    NEED(shown->labels = labels);
    shown->is_open = data->path;
    EACH(record, data->records)
        labels[shown->count++] = record->label;
    return RN_OK;
}

static rn_status show_splits(audit *self, const dataset *first)
{
    const data_settings *data = &self->config.data;

    TRY(choose_channels(data, first, &self->shown.channels));
    self->shown.stack_depth = stack_depth(data);
    self->shown.channels /= self->shown.stack_depth;
    json_t *unknown = json_object();
    const rn_status status = label_splits(self, first, unknown);

    json_decref(unknown);
    TRY(status);
    for (int split = 0; split < RN_SPLITS; split++)
        TRY(show_split(&self->splits[split], &self->config.pool, &self->shown.splits[split]));
    return RN_OK;
}

rn_status open_splits(audit *self)
{
    data_settings *data = &self->config.data;
    const char *const names[] = {"train", "val", "test"};
    const char *const paths[] = {data->train, data->val,
                                 same(data->test, data->val) ? "" : data->test};
    const char *const labels[] = {data->train_labels, data->val_labels, data->test_labels};
    const dataset *first = NULL;

    if (!*data->train && !*data->val && !*data->test)
        return refuse("there is no data to check: set data.train");
    self->readers.config = &self->config;
    self->shown.clips = data->frames > 0;
    self->shown.skips = data->on_error == ON_ERROR_SKIP;
    data->on_error = ON_ERROR_SKIP; /* a list then keeps its missing files, to be reported */
    for (int split = 0; split < RN_SPLITS; split++) {
        dataset *set = &self->splits[split];

        self->shown.splits[split].name = names[split];
        if (*paths[split] &&
            dataset_open(set, &self->readers, paths[split], labels[split]) != RN_OK)
            TRY(give_up_on(self, split));
        first = !first && set->path ? set : first;
    }
    return first ? show_splits(self, first) : RN_OK;
}
