/* runner --plugins */
#include "core/cli/plugin/plugin.h"

#include "core/config/choices.h"

/* Whether its plain name means this file, and if not, why. */
static const char *add_standing(registry *registry, const module_file *file, json_t *entry)
{
    const char *key = same(string_at(entry, "kind"), "hook") ? "type" : "run.plugins";
    const module_file *meant;

    if (find_module(registry, file->kind, file->type, NULL, &meant) == RN_OK && meant == file &&
        find_module(registry, file->kind, file->name, key, &meant) != RN_OK) {
        json_object_set_new(entry, "clash", json_text(reason()));
        return "clashes";
    }
    if (meant && meant != file)
        json_object_set_new(entry, "shadowed_by", json_text(meant->path));
    return meant == file ? "ok" : "shadowed";
}

static rn_status add_module(command_line *line, registry *registry, const module_file *file,
                            json_t *found)
{
    pool *pool = &line->pool;
    json_t *description;

    TRY(probe_module(pool, file->path, file->member, &description));
    json_t *entry = json_pack("{so so sn so}", "name", json_text(file->name), "pack",
                              file->folder->is_pack ? json_text(file->folder->name) : json_null(),
                              "status", "origin", json_text(file->path));

    json_object_update_new(entry, description);
    const char *standing = add_standing(registry, file, entry);
    const char *status = json_object_get(entry, "error") ? "broken" : standing;

    json_object_set_new(entry, "status", json_string(status));
    NEED(json_array_append_new(found, entry) == 0);
    /* The reference of options is the same on every machine. */
    if (same(status, "ok") && same(string_at(entry, "kind"), "backend") && !line->markdown)
        TRY(probe_backend(pool, file->path, entry));
    if (json_object_get(entry, "reason"))
        json_object_set_new(entry, "status", json_string("unavailable"));
    return RN_OK;
}

static rn_status add_named(command_line *line, registry *registry, const char *name, json_t *found)
{
    const module_file *meant;
    name_list names = {0};

    TRY(find_module(registry, 0, name, "run.plugins", &meant));
    if (meant)
        return add_module(line, registry, meant, found);
    EACH(file, registry->files)
        APPEND(&line->pool, names, strchr(name, '/') ? file->type : file->name);
    explain("no plugin named '%s' is in the plugin directories", name);
    suggest(name, names.items, names.count);
    return RN_INVALID;
}

/* Only the folders are resolved, so that a broken default hook cannot stop the listing. */
static rn_status find_modules(command_line *line, config *config, json_t *found)
{
    config_request request = job_from(line, RN_JOB_PLAN).config;
    registry *registry = &config->registry;

    request.path = NULL;
    TRY(compose_overlays(config, &request));
    TRY(read_choices(config));
    TRY(list_modules(registry));
    if (line->operands.count)
        return add_named(line, registry, line->operands.items[0], found);
    EACH(file, registry->files)
        TRY(add_module(line, registry, file, found));
    return RN_OK;
}

static json_t *summary_of(const json_t *entry)
{
    return json_object_get(entry, "reason")
               ? json_sprintf("unavailable: %s", string_at(entry, "reason"))
               : json_string(string_at(entry, "summary"));
}

static const char *pack_or_dash(const json_t *entry)
{
    return *string_at(entry, "pack") ? string_at(entry, "pack") : "-";
}

static json_t *trouble_with(const json_t *entry)
{
    return *string_at(entry, "error")   ? json_string(string_at(entry, "error"))
           : *string_at(entry, "clash") ? json_string(string_at(entry, "clash"))
           : *string_at(entry, "shadowed_by")
               ? json_sprintf("%s comes first", string_at(entry, "shadowed_by"))
               : json_string("run.plugins asks for another pack's");
}

static void print_listing(const json_t *found)
{
    json_t *working = json_array(), *others = json_array(), *entry;
    size_t i;

    json_array_foreach(found, i, entry)
        if (same(string_at(entry, "status"), "ok") || json_object_get(entry, "reason")) {
            json_t *priority = json_object_get(entry, "priority");

            json_array_append_new(
                working, json_pack("{ss ss ss ss so so ss}", "name", string_at(entry, "name"),
                                   "kind", string_at(entry, "kind"), "pack", pack_or_dash(entry),
                                   "version", string_at(entry, "version"), "priority",
                                   priority ? json_incref(priority) : json_null(), "summary",
                                   summary_of(entry), "origin", string_at(entry, "origin")));
        } else
            json_array_append_new(
                others, json_pack("{ss ss ss ss so}", "name", string_at(entry, "name"), "status",
                                  string_at(entry, "status"), "pack", pack_or_dash(entry), "origin",
                                  string_at(entry, "origin"), "reason", trouble_with(entry)));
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
