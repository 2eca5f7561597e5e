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

static void add_reader_details(json_t *description, const rn_reader_descriptor *reader)
{
    json_t *points = json_array();

    if (reader->decode)
        json_array_append_new(points, json_string("decode"));
    if (reader->open_set)
        json_array_append_new(points, json_string("open_set"));
    if (reader->open_clip)
        json_array_append_new(points, json_string("open_clip"));
    json_object_set_new(description, "points", points);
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

static rn_status describe(pool *pool, const module_file *file, json_t *description)
{
    module module;
    const rn_descriptor *about = &module.about;

    TRY(module_load(pool, file->path, file->member, &module));
    json_object_update_new(description, json_pack("{ss so so so}", "kind", kind_name(about->kind),
                                                  "version", json_text(about->version), "summary",
                                                  json_text(about->summary), "options",
                                                  describe_options(about->options)));
    if (about->kind == RN_KIND_READER)
        add_reader_details(description, &module.reader);
    if (about->kind == RN_KIND_MODEL) {
        add_layer_types(description, module.table);
        add_joined_keys(description, &((const rn_model_descriptor *)module.table)->joining);
    }
    if (about->kind == RN_KIND_SOURCE)
        add_joined_keys(description, &((const rn_source_descriptor *)module.table)->joining);
    return about->kind == RN_KIND_HOOK ? add_hook_details(description, &module.hook) : RN_OK;
}

static json_t *describe_in_child(void *file)
{
    json_t *description = json_object();
    pool pool = {0};

    if (describe(&pool, file, description) != RN_OK)
        json_object_set_new(description, "error", json_text(reason()));
    return description;
}

rn_status probe_module(pool *pool, const char *path, const char *member, json_t **description)
{
    outcome outcome;

    TRY(in_child(pool, describe_in_child, &(module_file){.path = path, .member = member},
                 LOAD_SECONDS, &outcome));
    NEED(*description = outcome.result ? outcome.result
                                       : json_pack("{so}", "error", json_text(outcome.death)));
    return RN_OK;
}
