#include "core/plugin/registry.h"

#include "core/base/files.h"
#include "core/base/machine.h"

#include <stdlib.h>

/* The bundled modules that configure may leave out. */
static const struct {
    const char *name, *library;
} optional[] = {{"cuda", "CUDA"}, {"mpi", "Open MPI"}, {"video", "FFmpeg"}};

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

/* Adds a folder that exists and is not yet listed under any name. */
static rn_status add_place(registry *self, name_list *places, const char *path)
{
    char real[PATH_MAX];

    NEED(path);
    if (!is_folder(path) || !realpath(path, real))
        return RN_OK;
    EACH(place, *places)
        if (same(*place, real))
            return RN_OK;
    return add_folder(self, places, "/", real);
}

/* Each plugin directory, followed by the packs in it. */
static rn_status list_places(registry *self, name_list *places)
{
    const name_list *lists[] = {&self->given, &self->configured, &self->standard};

    for (size_t i = 0; i < COUNT(lists); i++)
        EACH(folder, *lists[i]) {
            name_list names;

            if (list_folder(self->pool, *folder, &names) != RN_OK)
                continue;
            TRY(add_place(self, places, *folder));
            EACH(name, names)
                TRY(add_place(self, places, pool_format(self->pool, "%s/%s", *folder, *name)));
        }
    return RN_OK;
}

rn_status list_modules(registry *self, module_files *files)
{
    name_list places = {0}, names;

    TRY(list_places(self, &places));
    EACH(place, places) {
        if (list_folder(self->pool, *place, &names) != RN_OK)
            continue;
        EACH(name, names)
            if (has_suffix(*name, ".so")) {
                const module_file file = {pool_copy(self->pool, *name, strlen(*name) - 3),
                                          pool_format(self->pool, "%s/%s", *place, *name)};

                NEED(file.name && file.path);
                APPEND(self->pool, *files, file);
            }
    }
    return RN_OK;
}

static rn_status load_named(registry *self, uint32_t kind, const char *name, const module **found)
{
    module *fresh = NEW(self->pool, 1, module);
    module_files files = {0};
    name_list names = {0};

    NEED(fresh);
    TRY(list_modules(self, &files));
    EACH(file, files) {
        if (same(file->name, name)) {
            TRY_IN(module_load(self->pool, file->path, fresh), "cannot load %s", file->path);
            APPEND(self->pool, self->loaded, *found = fresh);
            return RN_OK;
        }
        APPEND(self->pool, names, file->name);
    }
    explain("no %s named '%s' is in the plugin directories", kind_name(kind), name);
    for (size_t i = 0; i < COUNT(optional); i++)
        if (same(name, optional[i].name))
            return refuse("%s: this runner was built without %s", reason(), optional[i].library);
    suggest(name, names.items, names.count);
    return RN_INVALID;
}

rn_status require_module(registry *self, uint32_t kind, const char *name, const module **found)
{
    *found = NULL;
    EACH(known, self->loaded)
        if (same((*known)->about.name, name))
            *found = *known;
    if (!*found)
        TRY(load_named(self, kind, name, found));
    if ((*found)->about.kind != kind)
        return refuse("%s is a %s, not a %s", (*found)->path, kind_name((*found)->about.kind),
                      kind_name(kind));
    return RN_OK;
}

rn_status add_own_hook(registry *self, const rn_hook_descriptor *descriptor)
{
    module *fresh = NEW(self->pool, 1, module);

    NEED(fresh);
    TRY_IN(module_adopt(self->pool, descriptor, fresh), "a hook of the program's own");
    APPEND(self->pool, self->loaded, fresh);
    return RN_OK;
}

rn_status find_configs(registry *self, const char *pack, const char **folder)
{
    name_list places = {0}, packs = {0};

    if (same(pack, "runner")) {
        NEED(*folder = pool_format(self->pool, "%s/configs", self->home));
        return RN_OK;
    }
    TRY(list_places(self, &places));
    APPEND(self->pool, packs, "runner");
    EACH(place, places) {
        NEED(*folder = pool_format(self->pool, "%s/configs", *place));
        if (!is_folder(*folder))
            continue;
        if (same(last_component(*place), pack))
            return RN_OK;
        APPEND(self->pool, packs, last_component(*place));
    }
    explain("no pack named '%s' with a configs folder is in the plugin directories", pack);
    suggest(pack, packs.items, packs.count);
    return RN_INVALID;
}
