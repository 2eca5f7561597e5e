/* How a plugin of each kind is put to use, and what is tried on it. */
#include "core/cli/plugin/check/rig.h"

#include "core/base/files.h"

static rn_status check_backend(checker *self)
{
    TRY(check_conformance(self));
    return check_jobs(self);
}

static const struct kind_of_check {
    uint32_t kind;
    const rule *rules;
    rn_status (*run)(checker *);
    const char *never_tried;
} kinds_of_check[] = {
    {RN_KIND_HOOK, NULL, check_jobs,
     "--tta, several ranks, and any callback that it hands over only for those"},
    {RN_KIND_READER, NULL, check_reader, NULL},
    {RN_KIND_LAYER, layer_rules, check_jobs_with_layer, NULL},
    {RN_KIND_LOSS, loss_rules, check_jobs, NULL},
    {RN_KIND_OPTIMIZER, optimizer_rules, check_jobs, NULL},
    {RN_KIND_AUGMENT, augment_rules, check_jobs, NULL},
    {RN_KIND_SAMPLER, sampler_rules, check_jobs, NULL},
    {RN_KIND_DATASET, dataset_rules, check_jobs, NULL},
    {RN_KIND_MODEL, NULL, check_jobs,
     "report, profile, attach, detach, send_bytes_to, write_onnx, and several ranks"},
    {RN_KIND_BACKEND, NULL, check_backend, "a run on several ranks"},
    {RN_KIND_COMM, NULL, NULL, "all of its callbacks; train under mpirun to try them"},
    {RN_KIND_HUB, NULL, NULL, "fetch; a model named hf://OWNER/NAME calls it"},
    {RN_KIND_IMPORTER, NULL, NULL,
     "all of its callbacks; model.init and model.pretrained call them"},
    {RN_KIND_SOURCE, NULL, NULL, "all of its callbacks; every job calls them"},
    {RN_KIND_STORE, NULL, NULL, "all of its callbacks; every job calls them"},
    {RN_KIND_AUDIT, NULL, NULL, "examine; `runner check-data` calls it"},
};

static void report_unreached(const checker *self)
{
    const json_t *points = json_object_get(self->description, "points");
    const char *point;

    /* A hook is asked for its plans in every job that learns. */
    for (size_t i = 0; (point = json_string_value(json_array_get(points, i))); i++)
        if (!json_object_get(self->reached, point) && !after_prefix(point, "plan_"))
            report_untried(point, self->file->kind == RN_KIND_READER
                                      ? " on a sound file; name one after the module"
                                      : ", which none of the jobs came to");
    if (json_lists(json_object_get(self->description, "callbacks"), "to_onnx"))
        report_untried("to_onnx", "; `runner export` calls it");
    if (self->file->kind != RN_KIND_HOOK &&
        json_array_size(json_object_get(self->description, "tasks")) > 1)
        report_untried("its other tasks", "; data.task=NAME tries one");
}

/* What follows KIND.NAME. in an override for this plugin; or NULL. */
static const char *option_in(const char *override, const module_file *file)
{
    const char *parts[] = {kind_name(file->kind), ".", file->name, "."};

    for (size_t i = 0; override && i < COUNT(parts); i++)
        override = parts[i] ? after_prefix(override, parts[i]) : NULL;
    return override;
}

static rn_status add_override(checker *self, const char *override, module_files others)
{
    const char *own = option_in(override, self->file);

    if (own && self->file->kind == RN_KIND_LAYER) {
        const size_t length = strcspn(own, "=");
        const entry word = {
            pool_copy(self->pool, own, length), own + length + 1, {"command line", ".", 0}};

        NEED(word.key);
        return put_entry(self->pool, &self->layer_words, word);
    }
    EACH(other, others)
        if (!own && option_in(override, other))
            return RN_OK;
    APPEND(self->pool, self->overrides, override);
    return RN_OK;
}

/* A data set may have any number of samples, of any size. */
static rn_status use_data_set(checker *self)
{
    const char *path = self->samples.items[0];
    const char *overrides[] = {pool_format(self->pool, "data.train=%s", path),
                               pool_format(self->pool, "data.val=%s", path), "data.size=12",
                               "train.iters=24"};

    NEED(overrides[0] && overrides[1]);
    for (size_t i = 0; i < COUNT(overrides); i++)
        APPEND(self->pool, self->overrides, overrides[i]);
    return RN_OK;
}

/* The one that the user has set, or else the first that the plugin is for. */
static rn_status choose_task(checker *self, const command_line *line)
{
    const json_t *tasks = json_object_get(self->description, "tasks");
    const char *name = json_string_value(json_array_get(tasks, 0));

    EACH(override, line->overrides)
        if (after_prefix(*override, "data.task="))
            name = after_prefix(*override, "data.task=");
    for (rn_run_info run = {.task = RN_MULTI_LABEL}; name && run.task <= RN_REGRESSION; run.task++)
        if (same(name, task_name(&run))) {
            self->task = (int32_t)run.task;
            APPEND(self->pool, self->overrides, pool_format(self->pool, "data.task=%s", name));
            NEED(LAST(self->overrides));
        }
    return RN_OK;
}

/* A hook may write where a path's default leads, which is below the user's working directory. */
static rn_status move_default_paths(checker *self)
{
    const json_t *option;
    size_t i;

    json_array_foreach(json_object_get(self->description, "options"), i, option) {
        const char *initial = string_at(option, "default");

        if (!same(string_at(option, "type"), "path") || !*initial || strchr("/~", *initial) ||
            same(initial, "(required)") || strstr(initial, "://"))
            continue;
        APPEND(self->pool, self->overrides,
               pool_format(self->pool, "hook.%s.%s=%s/%s", self->file->name,
                           string_at(option, "name"), self->folder, initial));
        NEED(LAST(self->overrides));
    }
    return RN_OK;
}

/* The module's own folder comes first and its selector last, so it is the one that is tried. */
static rn_status select_plugin(checker *self, const command_line *line, module_files others)
{
    const module_file *file = self->file;
    const char *key = key_that_chooses(file->kind);

    APPEND(self->pool, self->plugin_dirs, parent_of(self->pool, file->path));
    NEED(LAST(self->plugin_dirs));
    EACH(folder, line->plugin_dirs)
        APPEND(self->pool, self->plugin_dirs, *folder);
    TRY(choose_task(self, line));
    if (file->kind == RN_KIND_DATASET)
        TRY(use_data_set(self));
    if (file->kind == RN_KIND_HOOK)
        TRY(move_default_paths(self));
    EACH(override, line->overrides)
        TRY(add_override(self, *override, others));
    if (file->kind == RN_KIND_LAYER)
        return RN_OK;
    APPEND(self->pool, self->overrides,
           key ? pool_format(self->pool, "%s=%s", key, file->name)
               : pool_format(self->pool, "hook.%s.enabled=yes", file->name));
    NEED(LAST(self->overrides));
    return RN_OK;
}

/* Two modules in one folder may hold plugins of one name, and then the jobs would try the other. */
static rn_status find_rival(const checker *self, const module_file **rival)
{
    registry registry = {0};

    TRY(registry_open(&registry, self->pool, ".", texts_of(self->plugin_dirs)));
    TRY(find_module(&registry, self->file->kind, self->file->name, NULL, rival));
    if (*rival && is_same_file((*rival)->path, self->file->path))
        *rival = NULL;
    return RN_OK;
}

/* A required option that has no override, or NULL. */
static const char *missing_option(const checker *self, const command_line *line)
{
    const json_t *option;
    size_t i;

    json_array_foreach(json_object_get(self->description, "options"), i, option) {
        const char *name = string_at(option, "name");
        bool is_given = !same(string_at(option, "default"), "(required)") ||
                        (self->file->kind == RN_KIND_LAYER && same(name, "with"));

        EACH(override, line->overrides) {
            const char *own = option_in(*override, self->file);
            const char *rest = own ? after_prefix(own, name) : NULL;

            is_given |= rest && *rest == '=';
        }
        if (!is_given)
            return name;
    }
    return NULL;
}

/* One plugin that lacks an option should not fail a whole pack. */
static bool lacks_input(const checker *self, const command_line *line)
{
    const char *option = self->is_alone ? NULL : missing_option(self, line);

    if (option)
        explain("; give %s.%s.%s=VALUE", kind_name(self->file->kind), self->file->name, option);
    else if (self->file->kind == RN_KIND_DATASET && !self->samples.count)
        explain("; name a small data set after the module");
    else
        return false;
    report_untried("all of its callbacks", reason());
    return true;
}

static rn_status try_plugin(checker *self, const struct kind_of_check *kind)
{
    const module_file *rival;

    TRY(find_rival(self, &rival));
    if (rival) {
        explain("%s comes first", rival->path);
        report(&self->failures, "its name leads to it", reason());
        return RN_OK;
    }
    TRY(prepare_trial(self->pool, self->folder, NULL));
    TRY(check_rules(self, kind->rules));
    TRY(kind->run(self));
    return !self->failures && json_is_true(json_object_get(self->description, "kernel"))
               ? check_kernel(self)
               : RN_OK;
}

rn_status check_plugin(checker *self, const command_line *line, module_files others)
{
    const struct kind_of_check *kind = kinds_of_check;
    const json_t *description = self->description;

    if (!report(&self->failures, "it loads, with a valid descriptor",
                string_at(description, "error")))
        return RN_OK;
    while (kind < &kinds_of_check[COUNT(kinds_of_check) - 1] &&
           !same(kind_name(kind->kind), string_at(description, "kind")))
        kind++;
    self->file->kind = kind->kind; /* which the file alone may not have told */
    report(&self->failures, "it has a summary",
           *string_at(description, "summary") ? "" : "set .summary");
    if (kind->run) {
        if (lacks_input(self, line))
            return RN_OK;
        TRY(select_plugin(self, line, others));
        TRY(try_plugin(self, kind));
    }
    if (self->failures)
        return RN_OK;
    report_unreached(self);
    if (kind->never_tried)
        report_untried(kind->never_tried, "");
    return RN_OK;
}
