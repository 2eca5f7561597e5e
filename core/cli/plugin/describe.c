/* What a module says about itself, as JSON. */
#include "core/cli/plugin/plugin.h"

#include "core/modules/value.h"

enum { LOAD_SECONDS = 5 };

json_t *describe_options(const rn_option *options)
{
    json_t *rows = json_array();

    for (const rn_option *option = options; option && option->name; option++) {
        const char *allowed = option->choices ? option->choices : option->range;
        const char *initial = option->initial      ? option->initial
                              : field_size(option) ? "(required)"
                                                   : "";

        json_array_append_new(rows, json_pack("{ss ss so so so}", "name", option->name, "type",
                                              type_name(option), "default", json_text(initial),
                                              "range", json_text(allowed ? allowed : ""), "help",
                                              json_text(option->help)));
    }
    return rows;
}

static rn_status add_hook_details(json_t *description, const rn_hook_descriptor *hook)
{
    json_t *points = json_array();
    int priority = 0;

    json_object_set_new(description, "points", points);
    if (hook->plan_length)
        json_array_append_new(points, json_string("plan_length"));
    if (hook->plan_step)
        json_array_append_new(points, json_string("plan_step"));
    for (point point = 0; point < POINT_COUNT; point++)
        if (callback_at(hook, point))
            json_array_append_new(points, json_string(point_names[point]));
    TRY(parse_priority(hook->priority ? hook->priority : "normal", &priority));
    json_object_set_new(description, "priority", json_integer(priority));
    return RN_OK;
}

/* A reader's are those that open a file. */
static json_t *list_callbacks(const module *self)
{
    const uint32_t kind = self->about.kind, instance = is_instance_kind(kind) ? kind : 0;
    const struct {
        uint32_t kind;
        const char *name;
        bool is_set;
    } callbacks[] = {
#define CALLBACK(kind, member, name) {kind, #name, self->member.name != NULL}
        CALLBACK(RN_KIND_READER, reader, decode),
        CALLBACK(RN_KIND_READER, reader, open_set),
        CALLBACK(RN_KIND_READER, reader, open_clip),
        CALLBACK(instance, instance, create),
        CALLBACK(RN_KIND_LAYER, layer, plan),
        CALLBACK(RN_KIND_LAYER, layer, initialize),
        CALLBACK(RN_KIND_LAYER, layer, forward),
        CALLBACK(RN_KIND_LAYER, layer, backward),
        CALLBACK(RN_KIND_LAYER, layer, to_onnx),
        CALLBACK(RN_KIND_LOSS, loss, measure),
        CALLBACK(RN_KIND_LOSS, loss, log_scores),
        CALLBACK(RN_KIND_LOSS, loss, logits_for),
        CALLBACK(RN_KIND_LOSS, loss, to_onnx),
        CALLBACK(RN_KIND_OPTIMIZER, optimizer, step),
        CALLBACK(RN_KIND_OPTIMIZER, optimizer, name_kernel),
        CALLBACK(RN_KIND_AUGMENT, augment, apply),
        CALLBACK(RN_KIND_SAMPLER, sampler, length),
        CALLBACK(RN_KIND_SAMPLER, sampler, sample_at),
        CALLBACK(RN_KIND_DATASET, dataset, open),
        CALLBACK(RN_KIND_DATASET, dataset, read),
        CALLBACK(RN_KIND_DATASET, dataset, close),
        CALLBACK(instance, instance, destroy),
#undef CALLBACK
    };
    json_t *names = json_array();

    for (size_t i = 0; i < COUNT(callbacks); i++)
        if (callbacks[i].kind == kind && callbacks[i].is_set)
            json_array_append_new(names, json_string(callbacks[i].name));
    return names;
}

const char *key_that_chooses(uint32_t kind)
{
    static const char *const keys[] = {
        [RN_KIND_READER] = "data.readers",       [RN_KIND_LOSS] = "train.loss",
        [RN_KIND_OPTIMIZER] = "train.optimizer", [RN_KIND_AUGMENT] = "data.augment",
        [RN_KIND_SAMPLER] = "train.sampler",     [RN_KIND_DATASET] = "data.dataset",
        [RN_KIND_MODEL] = "model.type",          [RN_KIND_BACKEND] = "run.backend"};

    return kind < COUNT(keys) ? keys[kind] : NULL;
}

/* NULL for a kind that no config chooses. */
static json_t *how_to_choose(const rn_descriptor *about)
{
    const char *key = key_that_chooses(about->kind), *name = about->name;
    const bool has_options = about->options->name;

    if (about->kind == RN_KIND_HOOK)
        return json_sprintf("[hook.%s]", name);
    if (about->kind == RN_KIND_LAYER)
        return json_sprintf("NAME = %s%s, in [model.backbone] or the like", name,
                            has_options ? " OPTION=VALUE ..." : "");
    if (key && has_options && about->kind != RN_KIND_MODEL)
        return json_sprintf("%s = %s, with its options in [%s.%s]", key, name,
                            kind_name(about->kind), name);
    return key ? json_sprintf("%s = %s", key, name) : NULL;
}

static void add_instance_details(json_t *description, const module *self)
{
    json_object_set_new(description, "callbacks", list_callbacks(self));
    if (self->about.kind == RN_KIND_LAYER)
        json_object_set_new(description, "onnx", json_boolean(self->layer.to_onnx));
    if (self->about.kind == RN_KIND_LOSS)
        json_object_set_new(description, "kernel", json_boolean(self->loss.kernel));
    if (self->about.kind != RN_KIND_OPTIMIZER)
        return;
    const char *list = self->optimizer.states, *state;
    json_t *states = json_array();

    for (int i = 0, length; list && (state = word_at(list, i, &length)); i++)
        json_array_append_new(states, json_stringn(state, (size_t)length));
    json_object_update_new(description, json_pack("{so sb sb}", "states", states, "elementwise",
                                                  self->optimizer.is_elementwise, "kernel",
                                                  self->optimizer.name_kernel != NULL));
}

static void add_layer_types(json_t *description, const rn_model_descriptor *model)
{
    json_t *layers = json_array();
    const char *name, *summary;
    const rn_option *options;

    for (int64_t i = 0; (name = model->layer_type(i, &summary, &options)); i++)
        json_array_append_new(layers, json_pack("{ss ss so}", "name", name, "summary", summary,
                                                "options", describe_options(options)));
    json_object_set_new(description, "layers", layers);
}

static void add_joined_keys(json_t *description, const rn_joining *joining)
{
    json_t *sections = json_object();

    for (const rn_joined_keys *keys = joining->keys; keys->section; keys++) {
        json_t *rows = describe_options(keys->options);

        if (json_array_extend(json_object_get(sections, keys->section), rows) != 0)
            json_object_set(sections, keys->section, rows);
        json_decref(rows);
    }
    json_object_set_new(description, "joins", sections);
}

/* Of a plugin that says which it is for. */
static void add_tasks(json_t *description, const module *self)
{
    const uint32_t kind = self->about.kind;
    const uint64_t tasks = kind == RN_KIND_HOOK      ? self->hook.tasks
                           : kind == RN_KIND_LOSS    ? self->loss.tasks
                           : kind == RN_KIND_SAMPLER ? self->sampler.tasks
                                                     : 0;

    if (tasks)
        json_object_set_new(description, "tasks", json_array());
    for (rn_run_info run = {0}; tasks && run.task <= RN_REGRESSION; run.task++)
        if (suits_task(tasks, &run))
            json_array_append_new(json_object_get(description, "tasks"),
                                  json_string(task_name(&run)));
}

static rn_status describe(pool *pool, const module_file *file, json_t *description)
{
    module module;
    const rn_descriptor *about = &module.about;

    TRY(module_load(pool, file->path, file->member, &module));
    json_object_update_new(description, json_pack("{ss so so so}", "kind", kind_name(about->kind),
                                                  "version", json_text(about->version), "summary",
                                                  json_text(about->summary), "options",
                                                  describe_options(about->options)));
    json_object_set_new(description, "usage", how_to_choose(about));
    add_tasks(description, &module);
    if (about->kind == RN_KIND_READER)
        json_object_set_new(description, "points", list_callbacks(&module));
    if (is_instance_kind(about->kind))
        add_instance_details(description, &module);
    if (about->kind == RN_KIND_MODEL) {
        add_layer_types(description, module.table);
        add_joined_keys(description, &((const rn_model_descriptor *)module.table)->joining);
    }
    if (about->kind == RN_KIND_SOURCE)
        add_joined_keys(description, &((const rn_source_descriptor *)module.table)->joining);
    return about->kind == RN_KIND_HOOK ? add_hook_details(description, &module.hook) : RN_OK;
}

static json_t *describe_in_child(void *files)
{
    json_t *descriptions = json_array();
    pool pool = {0};

    EACH(file, *(const module_files *)files) {
        json_t *description = json_object();

        if (describe(&pool, file, description) != RN_OK)
            json_object_set_new(description, "error", json_text(reason()));
        json_array_append_new(descriptions, description);
    }
    return descriptions;
}

static rn_status probe_module(pool *pool, module_files members, json_t *descriptions)
{
    outcome outcome;

    TRY(in_child(pool, describe_in_child, &members, LOAD_SECONDS, &outcome));
    if (outcome.result)
        json_array_extend(descriptions, outcome.result);
    for (size_t i = 0; !outcome.result && i < members.count; i++)
        json_array_append_new(descriptions, json_pack("{so}", "error", json_text(outcome.death)));
    json_decref(outcome.result);
    return RN_OK;
}

rn_status probe_plugins(pool *pool, module_files files, json_t *descriptions)
{
    for (size_t start = 0, end = 0; start < files.count; start = end) {
        while (end < files.count && same(files.items[end].path, files.items[start].path))
            end++;
        TRY(probe_module(pool, (module_files){files.items + start, end - start, 0}, descriptions));
    }
    return json_array_size(descriptions) == files.count ? RN_OK : fail("out of memory");
}
