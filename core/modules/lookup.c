/* From a plugin's name to its module. */
#include "core/modules/registry.h"

#include "core/base/files.h"

/* The bundled modules that configure may leave out. */
static const struct {
    const char *name, *library;
} optional[] = {{"cuda", "CUDA"},    {"mpi", "Open MPI"},
                {"video", "FFmpeg"}, {"extra_video", "FFmpeg"},
                {"heif", "libheif"}, {"gif", "giflib"},
                {"pnm", "it"},       {"huggingface", "libcurl"},
                {"explain", "stb"},  {"tensorboard", "protobuf-c and ISA-L"}};

const char *choice_for(const registry *self, const char *name)
{
    EACH(choice, self->chosen)
        if (same(last_component(*choice), name))
            return *choice;
    return NULL;
}

/* A search among the plugins of one kind, or of any. */
typedef struct search {
    const registry *registry;
    uint32_t kind;
} search;

static bool has_kind(search self, const module_file *file)
{
    return !self.kind || !file->kind || file->kind == self.kind;
}

static const module_file *find_in_pack(search self, const char *type)
{
    EACH(file, self.registry->files) {
        const char *rest = file->folder->name ? after_prefix(type, file->folder->name) : NULL;

        if (rest && *rest == '/' && same(rest + 1, file->name) && has_kind(self, file))
            return file;
    }
    return NULL;
}

/* Of several packs that have one name, the first hides the others. */
static bool is_candidate(search self, const module_file *file, const char *name)
{
    return same(file->name, name) && find_in_pack(self, file->type) == file;
}

/* Bundling one more hook must not take its name from a pack that has it already. */
static bool gives_way(const module_file *file)
{
    return file->member && file->kind == RN_KIND_HOOK && file->folder->name &&
           same(file->folder->name, BUNDLED_PACK);
}

/* With no key to offer, the way to choose is to make the module's folder a plugin directory. */
static rn_status refuse_clash(search self, const char *name, const char *key)
{
    int count = 0;

    explain("the plugin '%s' could be", name);
    EACH(file, self.registry->files)
        if (is_candidate(self, file, name))
            explain_further("%s %s", count++ ? " or" : "", file->path);
    count = 0;
    EACH(file, self.registry->files)
        if (is_candidate(self, file, name))
            explain_further("%s %s=%s", count++ ? " or" : "; choose with",
                            key ? key : "--plugin-dir", key ? file->type : file->folder->path);
    return RN_INVALID;
}

/* Unless it is a choice among plugins of another kind. */
static const char *choice_in(search self, const char *name)
{
    const char *choice = choice_for(self.registry, name);

    return choice && !find_in_pack(self, choice) && find_in_pack((search){self.registry, 0}, choice)
               ? NULL
               : choice;
}

/* A user's own module comes before the packs, in whichever folder it lies. Installing a pack then
 * never changes what a name means. */
static rn_status find_plain(search self, const char *name, const char *key,
                            const module_file **found)
{
    const module_file *direct = NULL;
    bool has_own = false;
    int candidates = 0;

    *found = NULL;
    EACH(file, self.registry->files) {
        if (!same(file->name, name) || !has_kind(self, file))
            continue;
        if (!direct && file->folder->is_direct)
            direct = file;
        has_own |= !file->folder->is_pack;
        if (is_candidate(self, file, name) && !(candidates && gives_way(file)) && candidates++ == 0)
            *found = file;
    }
    if (!has_own && choice_in(self, name))
        *found = find_in_pack(self, choice_in(self, name));
    else if (direct)
        *found = direct;
    else if (candidates > 1)
        return refuse_clash(self, name, key);
    return RN_OK;
}

static rn_status find_among(search self, const char *name, const char *key,
                            const module_file **found)
{
    if (!strchr(name, '/'))
        return find_plain(self, name, key, found);
    *found = find_in_pack(self, name);
    return RN_OK;
}

rn_status find_module(registry *self, uint32_t kind, const char *name, const char *key,
                      const module_file **found)
{
    TRY(list_modules(self));
    TRY(find_among((search){self, kind}, name, key, found));
    return *found ? RN_OK : find_among((search){self, 0}, name, key, found);
}

rn_status list_names(registry *self, uint32_t kind, bool in_full, name_list *names)
{
    EACH(file, self->files) {
        const char *name = in_full ? file->type : file->name;
        bool is_listed = false;

        EACH(listed, *names)
            is_listed |= same(*listed, name);
        if (!is_listed && file->kind == kind)
            APPEND(self->pool, *names, name);
    }
    return RN_OK;
}

static rn_status suggest_module(registry *self, uint32_t kind, const char *wrong)
{
    name_list names = {0};

    TRY(list_names(self, kind, strchr(wrong, '/'), &names));
    suggest(wrong, names.items, names.count);
    return RN_INVALID;
}

static bool has_pack_of(const registry *self, const char *type)
{
    EACH(file, self->files)
        if (strncmp(file->type, type, strcspn(type, "/") + 1) == 0)
            return true;
    return false;
}

static rn_status refuse_unknown(registry *self, uint32_t kind, const char *name)
{
    const char *choice = choice_for(self, name), *sought = choice ? choice : name;
    const char *bundled = after_prefix(sought, BUNDLED_PACK "/");

    explain("no %s named '%s' is in the plugin directories", kind_name(kind), sought);
    for (size_t i = 0; i < COUNT(optional); i++)
        if (same(bundled ? bundled : sought, optional[i].name))
            return refuse("%s: this runner was built without %s", reason(), optional[i].library);
    if (choice)
        explain_further(", and run.plugins, here or in the run's config.ini, asks for that one");
    if (strspn(name, "./~") || strchr(name, '/') != strrchr(name, '/') || has_suffix(name, ".so"))
        return refuse("%s: expected NAME or PACK/NAME, not a path; a folder goes in --plugin-dir",
                      reason());
    if (strchr(sought, '/') && !has_pack_of(self, sought))
        explain_further(", and no pack '%.*s' is installed", (int)strcspn(sought, "/"), sought);
    return suggest_module(self, kind, sought);
}

static void tell_of_shadowed(const registry *self, const module_file *used)
{
    EACH(other, self->files)
        if (other != used && same(other->name, used->name) &&
            has_kind((search){self, used->kind}, other) &&
            (used->folder->is_direct || same(other->type, used->type) || gives_way(other)))
            tell(&self->listener, RN_INFO, "the plugin %s shadows %s", used->path, other->path);
}

static rn_status load_once(registry *self, const module_file *file, const module **found)
{
    EACH(known, self->loaded)
        if (same((*known)->path, file->path) && same((*known)->about.name, file->name)) {
            *found = *known;
            return RN_OK;
        }
    module *fresh = NEW(self->pool, 1, module);

    NEED(fresh);
    TRY(check_pack(self, file->folder));
    TRY_IN(module_load(self->pool, file->path, file->member, fresh), "cannot load %s", file->path);
    APPEND(self->pool, self->loaded, *found = fresh);
    tell_of_shadowed(self, file);
    return RN_OK;
}

rn_status require_module(registry *self, uint32_t kind, const char *name, const module **found)
{
    const module_file *file;

    if (kind != RN_KIND_HOOK || !(*found = find_own_hook(self, name))) {
        /* The ranks join before any config is read. */
        TRY(find_module(self, kind, name, kind == RN_KIND_COMM ? NULL : "run.plugins", &file));
        if (!file)
            return refuse_unknown(self, kind, name);
        TRY(load_once(self, file, found));
    }
    if ((*found)->about.kind != kind)
        return refuse("'%s' in %s is a %s, not a %s", (*found)->about.name, (*found)->path,
                      kind_name((*found)->about.kind), kind_name(kind));
    return RN_OK;
}

rn_status add_own_hook(registry *self, const rn_hook_descriptor *descriptor)
{
    module *fresh = NEW(self->pool, 1, module);

    NEED(fresh);
    TRY_IN(module_adopt(self->pool, descriptor, fresh), "a hook of the program's own");
    APPEND(self->pool, self->own_hooks, fresh);
    return RN_OK;
}

const module *find_own_hook(const registry *self, const char *name)
{
    const module *found = NULL;

    EACH(own, self->own_hooks)
        if (same((*own)->about.name, name))
            found = *own;
    return found;
}
