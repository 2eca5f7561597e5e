#include "location.h"

#include "core/base/files.h"
#include "labels.h"
#include "targets.h"

#include <inttypes.h>
#include <sys/stat.h>

bool is_pipe(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* A value that a stored run merely keeps from its release is for the data that it pins. */
static bool is_chosen(const readers *readers, const char *key)
{
    return readers->source->host->is_written(readers->source, key);
}

bool is_literal_by_choice(const readers *readers)
{
    return readers->settings->index.layout == LAYOUT_LITERAL && is_chosen(readers, "layout");
}

location location_for(readers *readers, int32_t split, dataset *into, rn_texts classes)
{
    const data_settings *data = readers->settings;
    const char *const paths[] = {data->train, data->val, data->test};
    const char *const labels[] = {data->train_labels, data->val_labels, data->test_labels};
    const bool is_pinned = split != RN_TEST;
    location self = {.readers = readers,
                     .path = paths[split],
                     .labels = labels[split],
                     .split = split,
                     .classes = classes,
                     .is_literal = is_pinned ? data->index.layout == LAYOUT_LITERAL
                                             : is_literal_by_choice(readers),
                     .is_verbatim = data->index.verbatim_labels &&
                                    (is_pinned || is_chosen(readers, "verbatim_labels"))};

    self.into[split] = into;
    return self;
}

void take_task(const location *self, int32_t task, const char *why)
{
    settle_task(self->readers, task);
    tell(self->readers->listener, RN_INFO, "%s: %s, so data.task is %s", self->path, why,
         name_of_task(task));
}

bool is_known_class(const location *self, const char *name)
{
    EACH(class, self->classes)
        if (same(*class, name))
            return true;
    return false;
}

rn_status label_by_pattern(const location *self, const char *path, char label[PATH_MAX])
{
    TRY(pattern_find(self->label_pattern, path, label));
    return *label ? RN_OK : fail("data.label_pattern finds an empty label in %s", path);
}

static void start(const location *self, dataset *data)
{
    if (!data->path)
        *data = dataset_for(self->readers, self->path);
    data->is_verbatim = self->is_verbatim;
}

rn_status route_splits(const location *self, const bool present[RN_SPLITS],
                       dataset *routes[RN_SPLITS], const char *advice)
{
    /* A split that is alone is what the user meant, whatever its name. */
    static const int32_t preferences[RN_SPLITS][RN_SPLITS] = {
        {RN_TRAIN, RN_VAL, RN_TEST}, {RN_VAL, RN_TEST, RN_TRAIN}, {RN_TEST, RN_VAL, RN_TRAIN}};
    int32_t chosen = NO_SPLIT;

    if (self->split == RN_TRAIN && !present[RN_TRAIN] && present[RN_VAL] && present[RN_TEST])
        return fail("%s has validation and test splits, but none for training%s", self->path,
                    advice);
    for (int32_t i = RN_SPLITS; i-- > 0;)
        if (present[preferences[self->split][i]])
            chosen = preferences[self->split][i];
    for (int32_t split = 0; split < RN_SPLITS; split++) {
        routes[split] = split == chosen  ? self->into[self->split]
                        : present[split] ? self->into[split]
                                         : NULL;
        if (routes[split])
            start(self, routes[split]);
    }
    return RN_OK;
}

static rn_status index_set(dataset *self, const char *labels)
{
    int32_t highest = 0;
    rn_texts names;

    TRY(reader_open_set(self->set_reader, self->path, labels, &self->set));
    self->owns_set = true;
    for (int64_t i = 0; i < self->set.count; i++) {
        const int32_t label = self->set.labels[i];

        if (label < 0 || label >= MAX_CLASSES)
            return fail("%s: sample %" PRId64 " has the impossible label %d", self->path, i, label);
        highest = MAX(highest, label);
        TRY(dataset_add(self, (record){.label = label}));
    }
    TRY(numbered_classes(self->pool, highest + 1, &names));
    EACH(name, names)
        TRY(add_label(self, (label){.name = *name, .place = self->path}));
    return RN_OK;
}

/* A look at the start of a pipe would use that up. */
static rn_status recognise_set(dataset *data)
{
    if (is_supplied(data) || is_pipe(data->path) || is_folder(data->path))
        return RN_OK;
    return find_set_reader(data->readers, data->path, &data->set_reader);
}

static rn_status index_files(location *self)
{
    dataset *own = self->into[self->split];
    pattern pattern;

    TRY(load_all_readers(self->readers));
    TRY(pattern_open(&pattern, "label_pattern", self->readers->settings->index.label_pattern));
    self->label_pattern = pattern.key ? &pattern : NULL;
    const rn_status status = is_supplied(own)        ? index_supplied(self, own, self->path)
                             : is_folder(self->path) ? index_folder(self)
                                                     : index_list(self);

    self->label_pattern = NULL;
    pattern_close(&pattern);
    return status;
}

rn_status location_open(location *self)
{
    dataset *own = self->into[self->split];

    start(self, own);
    TRY(recognise_set(own));
    if (own->set_reader)
        TRY(index_set(own, self->labels));
    else if (*self->labels)
        return refuse("a labels file was given, but %s is not an IDX file", self->path);
    else
        TRY(index_files(self));
    settle_task(self->readers, RN_SINGLE_LABEL);
    for (int32_t split = 0; split < RN_SPLITS; split++)
        if (self->into[split] && self->into[split]->path)
            TRY(dataset_finish(self->into[split]));
    return RN_OK;
}

static rn_status gather_path(dataset *self, const char *path)
{
    TRY(is_supplied(self) ? load_all_readers(self->readers)
                          : load_readers_for(self->readers, path));
    return is_supplied(self) ? index_supplied(NULL, self, path)
           : is_folder(path) ? index_files_under(self, path)
                             : dataset_add(self, (record){.file = path});
}

static rn_status gather_list(dataset *self)
{
    location location = location_for(self->readers, RN_TEST, self, (rn_texts){0});

    location.path = self->path;
    location.ignores_labels = true;
    settle_task(self->readers, RN_SINGLE_LABEL); /* a model without a head has none */
    return index_files(&location);
}

rn_status dataset_gather(dataset *self, readers *readers, rn_texts paths, bool takes_list)
{
    *self = dataset_for(readers, paths.items[0]);
    if (paths.count == 1)
        TRY(recognise_set(self));
    if (self->set_reader)
        TRY(index_set(self, ""));
    else if (takes_list && !is_supplied(self) && !is_folder(self->path))
        TRY(gather_list(self));
    else
        EACH(path, paths)
            TRY(gather_path(self, *path));
    return dataset_finish(self);
}
