/* runner --plugins */
#include "core/cli/plugin/plugin.h"

static rn_status add_module(command_line *line, const module_files *files, const module_file *file,
                            json_t *found)
{
    pool *pool = &line->pool;
    const module_file *first = files->items;
    json_t *description;

    while (!same(first->name, file->name))
        first++;
    TRY(probe_module(pool, file->path, &description));
    const char *status = json_object_get(description, "error") ? "broken"
                         : first != file                       ? "shadowed"
                                                               : "ok";
    json_t *entry = json_pack("{so ss so}", "name", json_text(file->name), "status", status,
                              "origin", json_text(file->path));

    json_object_update_new(entry, description);
    if (first != file)
        json_object_set_new(entry, "shadowed_by", json_text(first->path));
    NEED(json_array_append_new(found, entry) == 0);
    /* The reference of options is the same on every machine. */
    if (same(status, "ok") && same(string_at(entry, "kind"), "backend") && !line->markdown)
        TRY(probe_backend(pool, file->path, entry));
    if (json_object_get(entry, "reason"))
        json_object_set_new(entry, "status", json_string("unavailable"));
    return RN_OK;
}

/* Only the folders are resolved, so that a broken default hook cannot stop the listing. */
static rn_status find_modules(command_line *line, config *config, json_t *found)
{
    config_request request = job_from(line, RN_JOB_PLAN).config;
    module_files files = {0};
    name_list names = {0};

    request.path = NULL;
    TRY(compose_sources(config, &request));
    TRY(list_modules(&config->registry, &files));
    EACH(file, files) {
        APPEND(&line->pool, names, file->name);
        if (!line->operands.count || same(file->name, line->operands.items[0]))
            TRY(add_module(line, &files, file, found));
    }
    if (json_array_size(found) || !line->operands.count)
        return RN_OK;
    explain("no plugin named '%s' is in the plugin directories", line->operands.items[0]);
    suggest(line->operands.items[0], names.items, names.count);
    return RN_INVALID;
}

static json_t *summary_of(const json_t *entry)
{
    return json_object_get(entry, "reason")
               ? json_sprintf("unavailable: %s", string_at(entry, "reason"))
               : json_string(string_at(entry, "summary"));
}

static void print_listing(const json_t *found)
{
    json_t *working = json_array(), *others = json_array(), *entry;
    size_t i;

    json_array_foreach(found, i, entry)
        if (same(string_at(entry, "status"), "ok") || json_object_get(entry, "reason")) {
            json_t *priority = json_object_get(entry, "priority");

            json_array_append_new(
                working,
                json_pack("{ss ss ss so so ss}", "name", string_at(entry, "name"), "kind",
                          string_at(entry, "kind"), "version", string_at(entry, "version"),
                          "priority", priority ? json_incref(priority) : json_null(), "summary",
                          summary_of(entry), "origin", string_at(entry, "origin")));
        } else
            json_array_append_new(
                others,
                json_pack("{ss ss ss so}", "name", string_at(entry, "name"), "status",
                          string_at(entry, "status"), "origin", string_at(entry, "origin"),
                          "reason",
                          *string_at(entry, "error")
                              ? json_string(string_at(entry, "error"))
                              : json_sprintf("%s comes first", string_at(entry, "shadowed_by"))));
    print_table(working);
    if (json_array_size(others))
        putchar('\n');
    print_table(others);
    json_decref(working);
    json_decref(others);
}

static void print_details(json_t *entry)
{
    json_t *fields = json_copy(entry), *layer;
    size_t i;

    json_object_del(fields, "options");
    json_object_del(fields, "layers");
    print_fields(fields);
    json_decref(fields);
    if (json_array_size(json_object_get(entry, "options")))
        putchar('\n');
    print_table(json_object_get(entry, "options"));
    json_array_foreach(json_object_get(entry, "layers"), i, layer) {
        printf("\n%s: %s\n", string_at(layer, "name"), string_at(layer, "summary"));
        print_table(json_object_get(layer, "options"));
    }
}

rn_status command_plugins(command_line *line)
{
    json_t *found = json_array();
    config config = {0};
    rn_status status = find_modules(line, &config, found);
    json_t *first = json_array_get(found, 0);

    if (status == RN_OK && line->markdown)
        print_reference(found);
    else if (status == RN_OK && line->json)
        print_json(line->operands.count ? first : found);
    else if (status == RN_OK)
        line->operands.count ? print_details(first) : print_listing(found);
    if (status == RN_OK && line->operands.count && *string_at(first, "error"))
        status = fail("%s is broken: %s", string_at(first, "origin"), string_at(first, "error"));
    json_decref(found);
    config_free(&config);
    return status;
}
