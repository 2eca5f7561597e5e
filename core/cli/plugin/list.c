/* runner --plugins */
#include "core/cli/plugin/plugin.h"

static bool is_same_plugin(const module_file *one, const module_file *other)
{
    return one && one->path == other->path && one->name == other->name;
}

/* Whether its plain name means this file, and if not, why. */
static const char *add_standing(registry *registry, const module_file *file, json_t *entry)
{
    const char *key = same(string_at(entry, "kind"), "hook") ? "type" : "run.plugins";
    const module_file *meant;

    if (find_module(registry, file->kind, file->type, NULL, &meant) == RN_OK &&
        is_same_plugin(meant, file) &&
        find_module(registry, file->kind, file->name, key, &meant) != RN_OK) {
        json_object_set_new(entry, "clash", json_text(reason()));
        return "clashes";
    }
    if (meant && !is_same_plugin(meant, file))
        json_object_set_new(entry, "shadowed_by", json_text(meant->path));
    return is_same_plugin(meant, file) ? "ok" : "shadowed";
}

static rn_status add_plugin(command_line *line, registry *registry, const module_file *file,
                            json_t *description, json_t *found)
{
    json_t *entry = json_pack("{so so sn so}", "name", json_text(file->name), "pack",
                              file->folder->is_pack ? json_text(file->folder->name) : json_null(),
                              "status", "origin", json_text(file->path));

    json_object_update(entry, description);
    const char *standing = add_standing(registry, file, entry);
    const char *status = json_object_get(entry, "error") ? "broken" : standing;

    json_object_set_new(entry, "status", json_string(status));
    NEED(json_array_append_new(found, entry) == 0);
    /* The reference of options is the same on every machine. */
    if (check_pack(registry, file->folder) != RN_OK)
        json_object_set_new(entry, "reason", json_text(reason()));
    else if (same(status, "ok") && same(string_at(entry, "kind"), "backend") && !line->markdown)
        TRY(probe_backend(&line->pool, file->path, entry));
    if (json_object_get(entry, "reason"))
        json_object_set_new(entry, "status", json_string("unavailable"));
    return RN_OK;
}

static rn_status add_plugins(command_line *line, registry *registry, module_files files,
                             json_t *found)
{
    json_t *descriptions = json_array();
    rn_status status = probe_plugins(&line->pool, files, descriptions);

    for (size_t i = 0; status == RN_OK && i < files.count; i++)
        status =
            add_plugin(line, registry, &files.items[i], json_array_get(descriptions, i), found);
    json_decref(descriptions);
    return status;
}

static rn_status add_pack(command_line *line, registry *registry, const module_folder *folder,
                          json_t *pack)
{
    module_files files = {0};

    TRY(describe_pack(registry, folder, pack));
    TRY(list_plugins_of(registry, folder, &files));
    NEED(json_object_set_new(pack, "plugins", json_array()) == 0);
    return add_plugins(line, registry, files, json_object_get(pack, "plugins"));
}

/* A name may mean a pack, and plugins of several kinds. */
static rn_status add_named(command_line *line, registry *registry, json_t *found, json_t *pack)
{
    const module_folder *folder;
    module_files files = {0};

    TRY(find_by_name(registry, line->operands.items[0], &files, &folder));
    if (folder)
        TRY(add_pack(line, registry, folder, pack));
    return add_plugins(line, registry, files, found);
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
    if (json_array_size(working) && json_array_size(others))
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

static void print_named(const json_t *found, const json_t *pack)
{
    json_t *entry;
    size_t i;

    if (json_object_size(pack))
        print_pack(pack);
    if (json_array_size(json_object_get(pack, "plugins"))) {
        putchar('\n');
        print_listing(json_object_get(pack, "plugins"));
    }
    json_array_foreach(found, i, entry) {
        if (i || json_object_size(pack))
            putchar('\n');
        print_details(entry);
    }
}

static rn_status show_plugins(command_line *line, config *config, json_t *found, json_t *pack)
{
    registry *registry = &config->registry;
    const bool is_named = line->operands.count;

    TRY(open_registry(line, config));
    TRY(is_named ? add_named(line, registry, found, pack)
                 : add_plugins(line, registry, registry->files, found));
    const json_t *first = json_array_get(found, 0);

    if (line->markdown)
        print_reference(first ? found : json_object_get(pack, "plugins"));
    else if (line->json)
        print_json(!is_named ? found : first ? first : pack);
    else
        is_named ? print_named(found, pack) : print_listing(found);
    if (is_named && *string_at(first, "error"))
        return fail("%s is broken: %s", string_at(first, "origin"), string_at(first, "error"));
    return *string_at(pack, "error") ? fail("%s", string_at(pack, "error")) : RN_OK;
}

rn_status command_plugins(command_line *line)
{
    json_t *found = json_array(), *pack = json_object();
    config config = {0};
    const rn_status status = show_plugins(line, &config, found, pack);

    json_decref(found);
    json_decref(pack);
    config_free(&config);
    return status;
}
