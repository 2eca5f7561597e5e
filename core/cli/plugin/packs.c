/* What is installed: the packs, and what each holds. */
#include "core/cli/plugin/plugin.h"

#include "core/base/files.h"
#include "core/config/choices.h"

enum { MAX_CONFIG_FOLDERS = 256 }; /* links can make a loop of them */

/* Only the folders are resolved, so that a broken default hook cannot stand in the way. */
rn_status open_registry(const command_line *line, config *config)
{
    config_request request = job_from(line, RN_JOB_PLAN).config;

    request.path = NULL;
    TRY(compose_overlays(config, &request));
    TRY(read_choices(config));
    return list_modules(&config->registry);
}

static rn_status add_each_kind(registry *registry, const char *name, module_files *files)
{
    EACH(file, registry->files) {
        const module_file *meant;

        if (!same(file->name, last_component(name)))
            continue;
        TRY(find_module(registry, file->kind, name, "run.plugins", &meant));
        if (meant == file)
            APPEND(registry->pool, *files, *file);
    }
    return RN_OK;
}

rn_status find_by_name(registry *registry, const char *name, module_files *files,
                       const module_folder **pack)
{
    const bool is_pack = has_suffix(name, "/");
    const char *pack_name = pool_copy(registry->pool, name, strlen(name) - is_pack);
    name_list names = {0};

    NEED(pack_name);
    if (is_pack)
        return find_pack(registry, pack_name, pack);
    TRY(add_each_kind(registry, name, files));
    if (find_pack(registry, name, pack) != RN_OK)
        *pack = NULL;
    if (*pack || files->count)
        return RN_OK;
    EACH(file, registry->files)
        APPEND(registry->pool, names, strchr(name, '/') ? file->type : file->name);
    explain("no plugin named '%s' is in the plugin directories, nor any such pack", name);
    suggest(name, names.items, names.count);
    return RN_INVALID;
}

rn_status list_plugins_of(registry *registry, const module_folder *pack, module_files *files)
{
    EACH(file, registry->files)
        if (same(file->folder->path, pack->path))
            APPEND(registry->pool, *files, *file);
    return RN_OK;
}

rn_status list_configs_of(registry *registry, const module_folder *pack, name_list *configs)
{
    pool *pool = registry->pool;
    const char *top = pool_format(pool, "%s/configs/",
                                  same(pack->name, BUNDLED_PACK) ? registry->home : pack->path);
    name_list folders = {0}, names;

    NEED(top);
    APPEND(pool, folders, top);
    for (size_t i = 0; i < MIN(folders.count, MAX_CONFIG_FOLDERS); i++) {
        if (list_folder(pool, folders.items[i], &names) != RN_OK)
            continue;
        EACH(name, names) {
            const char *folder = pool_format(pool, "%s%s/", folders.items[i], *name);
            const char *config =
                pool_format(pool, "%s://%s%s", pack->name, folders.items[i] + strlen(top), *name);

            NEED(folder && config);
            if (is_folder(folder))
                APPEND(pool, folders, folder);
            else if (has_suffix(*name, ".ini"))
                APPEND(pool, *configs, config);
        }
    }
    return RN_OK;
}

static json_t *text_or_null(const char *text)
{
    return text ? json_text(text) : json_null();
}

rn_status describe_pack(registry *registry, const module_folder *pack, json_t *description)
{
    const manifest *about = &pack->manifest;
    name_list configs = {0};

    TRY(list_configs_of(registry, pack, &configs));
    json_t *needs = json_array();

    EACH(need, about->needs) {
        const bool is_met = check_need(registry, *need) == RN_OK;

        json_array_append_new(needs,
                              json_pack("{so sb so}", "need", json_text(*need), "met", is_met,
                                        "reason", text_or_null(is_met ? NULL : reason())));
    }
    NEED(json_object_update_new(description,
                                json_pack("{so ss so so so so so}", "name", json_text(pack->name),
                                          "kind", "pack", "version", text_or_null(about->version),
                                          "summary", text_or_null(about->summary), "origin",
                                          json_text(pack->path), "needs", needs, "configs",
                                          json_texts(texts_of(configs)))) == 0);
    if (about->fault)
        json_object_set_new(description, "error", json_text(about->fault));
    return RN_OK;
}

void print_pack(const json_t *pack)
{
    json_t *fields = json_copy((json_t *)pack), *needs = json_object_get(pack, "needs");
    const char *key;
    json_t *value;

    json_object_foreach((json_t *)pack, key, value)
        if (!json_is_string(value))
            json_object_del(fields, key);
    print_fields(fields);
    json_decref(fields);
    if (json_array_size(needs))
        putchar('\n');
    print_table(needs);
    for (size_t i = 0; (value = json_array_get(json_object_get(pack, "configs"), i)); i++) {
        fputs(i ? "" : "\nconfigs\n", stdout);
        print_value(value);
        putchar('\n');
    }
}
