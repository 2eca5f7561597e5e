/* Fills a data set from the plugin of data.dataset. */
#include "labels.h"
#include "location.h"
#include "targets.h"

#include <xxhash.h>

typedef struct intake {
    supply supply;            /* first, for add_sample to find the rest */
    dataset *data;            /* NULL once the plugin's `open` has returned */
    const location *location; /* NULL if the labels are not wanted */
    const char *failure;      /* the first, in case the plugin goes on regardless */
} intake;

static rn_status take_columns(dataset *data, const rn_dataset_entry *entry)
{
    const int64_t count = entry->columns ? entry->count : 0;
    name_list names = {0};
    bool are_same = count == data->columns.count;

    for (int64_t i = 0; i < count; i++) {
        const char *name = entry->columns[i];

        if (!name || !*name)
            return fail("%s has a column without a name", entry->name);
        if (data->records.count) {
            are_same = are_same && same(name, data->columns.items[i]);
            continue;
        }
        APPEND(data->pool, names, pool_copy(data->pool, name, strlen(name)));
        NEED(LAST(names));
    }
    if (!data->records.count)
        data->columns = texts_of(names);
    else if (!are_same)
        return fail("%s has other columns than the first sample", entry->name);
    return RN_OK;
}

/* As one label, which is how a list's several cells are passed on too. */
static rn_status take_targets(const intake *self, const rn_dataset_entry *entry, record *sample)
{
    const int32_t task = entry->tags ? RN_MULTI_LABEL : RN_REGRESSION;
    const char *const kind = entry->tags ? "tags" : "numbers";
    pool scratch = {0};
    draft text;

    settle_task(self->data->readers, task);
    if (task != task_of(self->data->readers) || (entry->tags && entry->numbers))
        return fail("%s has %s, which do not suit data.task = %s", entry->name, kind,
                    name_of_task(task_of(self->data->readers)));
    if (entry->count < (task == RN_REGRESSION) || entry->count > MAX_CLASSES)
        return fail("%s has an impossible count of %s", entry->name, kind);
    if (entry->numbers)
        TRY(take_columns(self->data, entry));
    NEED(draft_open(&text));
    for (int64_t i = 0; i < entry->count; i++)
        if (entry->tags)
            fprintf(text.out, PART_MARK "%s", entry->tags[i] ? entry->tags[i] : "");
        else
            fprintf(text.out, PART_MARK "%.17g", entry->numbers[i]);
    const char *label = draft_close(&text, &scratch);
    const rn_status status = label
                                 ? number_label(self->data, label, sample->file, 0, &sample->label)
                                 : fail("out of memory");

    pool_free(&scratch);
    return status;
}

static rn_status label_sample(const intake *self, const rn_dataset_entry *entry, record *sample)
{
    char found[PATH_MAX];
    const char *label = entry->label;

    if (self->location->label_pattern) {
        TRY(label_by_pattern(self->location, entry->name, found));
        label = found;
    } else if (entry->tags || entry->numbers)
        return take_targets(self, entry, sample);
    settle_task(self->data->readers, RN_SINGLE_LABEL);
    if (!label || !*label)
        return fail("%s has no label" OR_BY_NAME, entry->name);
    return number_label(self->data, label, sample->file, 0, &sample->label);
}

static rn_status take_entry(const intake *self, const rn_dataset_entry *given)
{
    rn_dataset_entry entry = {0};

    if (!adopt_struct(&entry, sizeof entry, given, given->size))
        return fail("it describes a sample in a way that this runner lacks");
    if (!entry.name || !*entry.name)
        return fail("a sample has no name");
    record sample = {
        .file = pool_format(self->data->pool, "%s/%s", self->supply.public.path, entry.name),
        .supply = &self->supply};

    NEED(sample.file);
    if (entry.group && *entry.group)
        sample.group = MAX(1, (uint32_t)XXH3_64bits(entry.group, strlen(entry.group)));
    if (self->location)
        TRY(label_sample(self, &entry, &sample));
    return dataset_add(self->data, sample);
}

static rn_status add_sample(rn_dataset *set, const rn_dataset_entry *entry)
{
    intake *self = (intake *)set;

    if (!self->data)
        return fail("samples can be added only during `open`");
    if (self->failure)
        return fail("%s", self->failure);
    if (take_entry(self, entry) == RN_OK)
        return RN_OK;
    if (!(self->failure = pool_format(self->data->pool, "%s", reason())))
        self->failure = "out of memory";
    return RN_FAILED;
}

static rn_status start_plugin(readers *readers)
{
    const rn_instances *instances = readers->source->instances;

    TRY(load_all_readers(readers));
    return readers->supplier ? RN_OK
                             : instances->open(instances, RN_KIND_DATASET,
                                               readers->settings->dataset, &readers->supplier);
}

rn_status index_supplied(const location *location, dataset *data, const char *path)
{
    readers *readers = data->readers;
    intake *self = NEW(data->pool, 1, intake);

    NEED(self);
    TRY(start_plugin(readers));
    *self = (intake){{.public = {.size = sizeof(rn_dataset), .path = path, .add = add_sample},
                      .plugin = readers->supplier,
                      .first = dataset_size(data),
                      .older = readers->supplies},
                     .data = data,
                     .location = location};
    readers->supplies = &self->supply;
    const rn_dataset_descriptor *calls = readers->supplier->calls;
    const activity outer = enter_instance(readers->supplier, "open");
    rn_status status = calls->open(&readers->supplier->handle, &self->supply.public);

    if (status == RN_OK && self->failure)
        status = fail("%s", self->failure);
    self->data = NULL;
    self->location = NULL;
    if ((status = leave_plugin(outer, status)) != RN_OK && !strstr(reason(), path))
        explain_context("%s", path);
    return status;
}
