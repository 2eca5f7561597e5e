#include "core/modules/registry.h"

#include "core/base/files.h"
#include "core/base/machine.h"

#include <stdlib.h>

static rn_status add_folder(registry *self, name_list *list, const char *base, const char *path)
{
    APPEND(self->pool, *list, absolute_path(self->pool, base, path));
    NEED(LAST(*list));
    return RN_OK;
}

rn_status registry_open(registry *self, pool *pool, const char *working_folder, rn_texts given)
{
    const char *variable = getenv("RUNNER_PLUGIN_PATH"), *data_home = getenv("XDG_DATA_HOME");
    char *rest = pool_format(pool, "%s", variable ? variable : "");

    NEED(rest);
    self->pool = pool;
    TRY(find_home(pool, &self->home));
    EACH(folder, given) {
        if (!is_folder(*folder))
            return refuse("the plugin directory %s does not exist", *folder);
        TRY(add_folder(self, &self->given, working_folder, *folder));
    }
    /* An empty entry does not mean the working directory, as it would in PATH. */
    for (const char *folder; (folder = strsep(&rest, ":"));)
        if (*folder)
            TRY(add_folder(self, &self->standard, working_folder, folder));
    if (data_home && *data_home == '/')
        TRY(add_folder(self, &self->standard, data_home, "runner/plugins"));
    else if (getenv("HOME"))
        TRY(add_folder(self, &self->standard, "/", "~/.local/share/runner/plugins"));
    return add_folder(self, &self->standard, self->home, "plugins");
}

/* Adds a folder that exists. One that is reached by several ways has all their roles. */
static rn_status add_role(registry *self, module_folders *folders, module_folder fresh)
{
    char real[PATH_MAX];

    NEED(fresh.path);
    if (!is_folder(fresh.path) || !realpath(fresh.path, real))
        return RN_OK;
    EACH(known, *folders)
        if (same(known->path, real)) {
            known->is_pack |= fresh.is_pack;
            known->is_direct |= fresh.is_direct;
            known->name = fresh.name ? fresh.name : known->name;
            return RN_OK;
        }
    NEED(fresh.path = pool_format(self->pool, "%s", real));
    APPEND(self->pool, *folders, fresh);
    return RN_OK;
}

/* A plugin directory, followed by the packs in it. With configs, it is a pack itself. */
static rn_status add_directory(registry *self, module_folders *folders, const char *path,
                               bool is_bundled)
{
    const char *configs = pool_format(self->pool, "%s/configs", path);
    name_list names;

    NEED(configs);
    if (list_folder(self->pool, path, &names) != RN_OK)
        return RN_OK;
    TRY(add_role(self, folders,
                 (module_folder){.path = path,
                                 .name = is_bundled ? BUNDLED_PACK : NULL,
                                 .is_pack = is_bundled || is_folder(configs),
                                 .is_direct = !is_bundled}));
    EACH(name, names)
        TRY(add_role(self, folders,
                     (module_folder){.path = pool_format(self->pool, "%s/%s", path, *name),
                                     .is_pack = true}));
    return RN_OK;
}

/* A pack is named by its manifest or after its folder, but none can pass for the bundled one. */
static rn_status name_folders(pool *pool, module_folders *folders)
{
    size_t kept = 0;

    EACH(folder, *folders) {
        if (folder->name)
            folder->manifest = (manifest){.version = RN_PLUGIN_VERSION,
                                          .summary = "The bundled plugins and configs."};
        else
            TRY(read_manifest(pool, folder));
        if (!folder->name && same(folder->name = last_component(folder->path), BUNDLED_PACK)) {
            folder->name = NULL;
            folder->is_pack = false;
        }
        if (folder->is_pack || folder->is_direct)
            folders->items[kept++] = *folder;
    }
    folders->count = kept;
    return RN_OK;
}

rn_status list_folders(registry *self, module_folders *folders)
{
    const name_list *lists[] = {&self->given, &self->configured, &self->standard};

    for (size_t i = 0; i < COUNT(lists); i++)
        EACH(path, *lists[i])
            TRY(add_directory(self, folders, *path, path == &LAST(self->standard)));
    return name_folders(self->pool, folders);
}

rn_status find_pack(registry *self, const char *name, const module_folder **pack)
{
    module_folders folders = {0};
    name_list names = {0};

    TRY(list_folders(self, &folders));
    EACH(folder, folders) {
        if (!folder->is_pack)
            continue;
        *pack = folder;
        if (same(folder->name, name))
            return RN_OK;
        APPEND(self->pool, names, folder->name);
    }
    explain("no pack named '%s' is in the plugin directories", name);
    suggest(name, names.items, names.count);
    return RN_INVALID;
}

static rn_status add_file(registry *self, const module_folder *folder, const char *file_name)
{
    const char *stem = pool_copy(self->pool, file_name, strlen(file_name) - strlen(".so"));
    const char *path = pool_format(self->pool, "%s/%s", folder->path, file_name);
    exported_plugins plugins;

    NEED(stem && path);
    TRY(peek_plugins(self->pool, path, &plugins));
    EACH(plugin, plugins) {
        module_file file = {plugin->member ? plugin->member : stem, path, plugin->member,
                            plugin->kind, .folder = folder};

        NEED(file.type = folder->is_pack ? pool_format(self->pool, "%s/%s", folder->name, file.name)
                                         : file.name);
        APPEND(self->pool, self->files, file);
    }
    return RN_OK;
}

rn_status list_modules(registry *self)
{
    module_folders folders = {0};
    name_list names;

    if (self->files.count)
        return RN_OK;
    TRY(list_folders(self, &folders));
    EACH(folder, folders) {
        if (list_folder(self->pool, folder->path, &names) != RN_OK)
            continue;
        EACH(name, names)
            if (has_suffix(*name, ".so"))
                TRY(add_file(self, folder, *name));
    }
    return RN_OK;
}

rn_status list_packs(registry *self, pack_list *packs)
{
    module_folders folders = {0};

    TRY(list_folders(self, &folders));
    EACH(folder, folders) {
        const char *configs = pool_format(self->pool, "%s/configs", folder->path);

        NEED(configs);
        if (folder->is_pack && is_folder(configs))
            APPEND(self->pool, *packs, (pack_configs){folder->name, configs, folder});
    }
    APPEND(self->pool, *packs,
           (pack_configs){BUNDLED_PACK, pool_format(self->pool, "%s/configs", self->home), NULL});
    NEED(LAST(*packs).folder);
    return RN_OK;
}

rn_status find_configs(registry *self, const char *name, const char **configs)
{
    pack_list packs = {0};
    name_list names = {0};

    TRY(list_packs(self, &packs));
    EACH(pack, packs) {
        *configs = pack->folder;
        if (same(pack->name, name))
            return pack->pack ? check_pack(self, pack->pack) : RN_OK;
        APPEND(self->pool, names, pack->name);
    }
    explain("no pack named '%s' with a configs folder is in the plugin directories", name);
    suggest(name, names.items, names.count);
    return RN_INVALID;
}

rn_status find_pack_of_config(registry *self, const char *path, const char **pack)
{
    module_folders folders = {0};

    if (!strstr(path, "/configs/"))
        return RN_OK;
    TRY(list_folders(self, &folders));
    EACH(folder, folders) {
        const char *inside = after_prefix(path, folder->path);

        if (folder->is_pack && inside && after_prefix(inside, "/configs/")) {
            *pack = folder->name;
            TRY(check_pack(self, folder));
        }
    }
    return RN_OK;
}
