/* Lays the defaults, a file's bases, the file and the overrides over one another. */
#include "core/config/config.h"

#include "core/base/files.h"
#include "core/modules/value.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_BASE_DEPTH = 16, MAX_FILES = 64, MAX_PLUGIN_FOLDERS = 64 };

typedef struct composer {
    config *config;
    pool *pool;
    tree *result;
    const char *chain[MAX_BASE_DEPTH + 1]; /* the files being read, outermost first */
    int depth;
    int files;
} composer;

static rn_status compose_file(composer *, const char *name, const char *folder, const char *pack);

static const char *first_name(const config *config, const char *section_name)
{
    EACH(chain, config->key_chains)
        if (same(chain->key, section_name))
            return chain->text;
    return section_name;
}

static rn_status add_overlay(composer *self, const tree *file, const char *pack)
{
    const int number = (int)self->config->overlay_packs.count;

    APPEND(self->pool, self->config->overlay_packs, pack);
    EACH(from, *file) {
        const char *name = first_name(self->config, from->name);
        const section *twin = name == from->name ? NULL : find_section(file, name);
        section *onto;

        if (twin)
            return refuse("%s: [%s] and [%s] at %s are two names for one section; keep one",
                          from->origin.place, from->name, twin->name, twin->origin.place);
        if (same(name, "config"))
            continue;
        if (pack)
            APPEND(self->pool, self->config->pack_sections, (pack_section){pack, name});
        from->origin.overlay = number;
        TRY(open_section(self->pool, self->result, name, from->origin, &onto));
        EACH(entry, from->entries) {
            entry->origin.overlay = number;
            TRY(put_entry(self->pool, onto, *entry));
        }
    }
    return RN_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): bases nest at most MAX_BASE_DEPTH deep. */
static rn_status compose_bases(composer *self, const tree *file, const char *pack)
{
    typedef struct {
        rn_texts base, needs;
    } config_section;
    static const rn_option options[] = {
        RN_TEXTS(config_section, base, "", "Configs to start from."),
        RN_TEXTS(config_section, needs, "", "Packs that must be installed."), RN_OPTIONS_END};
    const section *section = find_section(file, "config");
    config_section values = {0};
    group bound;

    if (!section)
        return RN_OK;
    TRY(bind_section(self->pool, &self->config->listener, section,
                     (schema[]){{options, &values}, {0}}, &bound));
    const origin from = find_setting(&bound, "base")->origin;

    EACH(need, values.needs)
        TRY_IN(check_need(&self->config->registry, *need), "%s: the config needs %s",
               find_setting(&bound, "needs")->origin.place, *need);
    EACH(base, values.base)
        TRY_IN(compose_file(self, *base, from.folder, pack), "%s", from.place);
    return RN_OK;
}

/* A file may name a pack's config as its base, and say in the same breath where the pack is. */
static rn_status add_plugin_path(composer *self, const tree *file)
{
    const entry *entry = find_entry(find_section(file, "run"), "plugin_path");
    rn_texts folders;

    if (!entry)
        return RN_OK;
    TRY_IN(parse_value(self->pool, &(rn_option){.type = RN_TYPE_PATHS}, entry->text,
                       entry->origin.folder, &folders),
           "%s", entry->origin.place);
    if (folders.count > MAX_PLUGIN_FOLDERS)
        return refuse("%s: run.plugin_path has more than the limit of %d folders",
                      entry->origin.place, MAX_PLUGIN_FOLDERS);
    EACH(folder, folders)
        APPEND(self->pool, self->config->registry.configured, *folder);
    return RN_OK;
}

/* Sets `pack` if the name starts with one. */
static rn_status locate(composer *self, const char *name, const char *folder, const char **pack,
                        const char **path)
{
    const char *scheme_end = strstr(name, "://");

    if (scheme_end) {
        NEED(*pack = pool_copy(self->pool, name, (size_t)(scheme_end - name)));
        TRY_IN(find_configs(&self->config->registry, *pack, &folder), "%s", name);
        name = scheme_end + 3;
    }
    NEED(*path = absolute_path(self->pool, folder, name));
    return RN_OK;
}

static rn_status read_tree(composer *self, const char *path, const char *real, tree *file)
{
    const char *inside = after_prefix(path, self->config->working_folder);
    const origin from = {inside && *inside == '/' ? inside + 1 : path, parent_of(self->pool, real),
                         0};
    char *text;

    NEED(from.folder);
    if (read_text(self->pool, path, MAX_CONFIG_BYTES, &text) != RN_OK)
        return RN_INVALID;
    return parse_ini(self->pool, text, from, file);
}

static rn_status enter_file(composer *self, const char *path)
{
    char real[PATH_MAX];
    const char *identity = pool_format(self->pool, "%s", realpath(path, real) ? real : path);

    NEED(identity);
    for (int start = 0; start < self->depth; start++)
        if (same(self->chain[start], identity)) {
            explain("the bases form a cycle: ");
            for (int i = start; i < self->depth; i++)
                explain_further("%s -> ", last_component(self->chain[i]));
            explain_further("%s", last_component(identity));
            return RN_INVALID;
        }
    if (self->depth > MAX_BASE_DEPTH)
        return refuse("bases are nested deeper than the limit of %d", MAX_BASE_DEPTH);
    if (++self->files > MAX_FILES)
        return refuse("a config is made of more than the limit of %d files", MAX_FILES);
    self->chain[self->depth++] = identity;
    return RN_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): bases nest at most MAX_BASE_DEPTH deep. */
static rn_status compose_file(composer *self, const char *name, const char *folder,
                              const char *pack)
{
    const char *path;
    tree file = {0};

    TRY(locate(self, name, folder, &pack, &path));
    TRY(enter_file(self, path));
    TRY(read_tree(self, path, self->chain[self->depth - 1], &file));
    TRY(add_plugin_path(self, &file));
    if (!strstr(name, "://"))
        TRY(find_pack_of_config(&self->config->registry, self->chain[self->depth - 1], &pack));
    TRY(compose_bases(self, &file, pack));
    self->depth--;
    return add_overlay(self, &file, pack);
}

static rn_status compose_defaults(composer *self, const config_request *request)
{
    const char *path, *pack = NULL;
    tree file = {0}, wanted = {0};

    TRY(locate(self, "runner://defaults.ini", NULL, &pack, &path));
    TRY(read_tree(self, path, path, &file));
    EACH(section, file)
        if (same(section->name, "key_chains")) {
            EACH(chain, section->entries)
                APPEND(self->pool, self->config->key_chains, *chain);
        } else if (!request->text || !after_prefix(section->name, "hook."))
            APPEND(self->pool, wanted, *section);
    for (const rn_hook_descriptor *const *own = request->own_hooks; own && *own; own++) {
        TRY(add_own_hook(&self->config->registry, *own));
        APPEND(self->pool, wanted,
               (section){.name = pool_format(self->pool, "hook.%s", (*own)->name),
                         .origin.place = "the program"});
        NEED(LAST(wanted).name);
    }
    return add_overlay(self, &wanted, pack);
}

static rn_status parse_override(composer *self, const char *argument, tree *parsed)
{
    const origin from = {"command line", self->config->working_folder, 0};
    char *name = pool_format(self->pool, "%s", argument), *text, *key = NULL;
    section *section;

    NEED(name);
    if ((text = strchr(name, '='))) {
        *text++ = '\0';
        /* A layer's name may have dots of its own. */
        if (!holds_layers(name) || !(key = strchr(name + LAYER_PREFIX_LENGTH, '.')))
            key = strrchr(name, '.');
    }
    if (!key)
        return refuse("expected an override as SECTION.KEY=VALUE, such as train.epochs=3, not '%s'",
                      argument);
    *key++ = '\0';
    fold_names(name = trim(name), key = trim(key));
    if (!*name || !*key || strpbrk(name, "[]") || strpbrk(key, "[]:;#"))
        return refuse("'%s' does not start with a section and a key that a file could hold",
                      argument);
    if (same(name, "config"))
        return refuse("'%s': bases and needs can only be named in a file", argument);
    if (strpbrk(argument, "\r\n") || strlen(text) > MAX_LINE_BYTES ||
        strlen(name) > MAX_SECTION_NAME)
        return refuse("the override of %s.%s is too long, or has a line break", name, key);
    TRY(open_section(self->pool, parsed, name, from, &section));
    return put_entry(self->pool, section, (entry){key, trim(text), from});
}

static rn_status compose_text(composer *self, const config_request *request)
{
    char *text = pool_format(self->pool, "%s", request->text);
    tree file = {0};

    NEED(text);
    TRY(parse_ini(self->pool, text, (origin){request->path, self->config->working_folder, 0},
                  &file));
    self->config->model_overlay = (int)self->config->overlay_packs.count;
    return add_overlay(self, &file, NULL);
}

rn_status compose_alone(config *config, const char *name, tree *result)
{
    *result = (tree){0};
    return compose_file(&(composer){.config = config, .pool = &config->pool, .result = result},
                        name, ".", NULL);
}

rn_status config_begin(config *config, const config_request *request)
{
    static const rn_run_info no_job = {
        .size = sizeof no_job, .job = RN_JOB_PLAN, .world_size = 1, .leads = 1};
    char working_folder[PATH_MAX];

    if (config->working_folder)
        return RN_OK;
    if (!getcwd(working_folder, sizeof working_folder))
        return fail_errno("find", "the working directory");
    NEED(config->working_folder = pool_format(&config->pool, "%s", working_folder));
    config->info = config->info ? config->info : &no_job;
    config->lookup = lookup_functions;
    config->instances = instance_functions;
    config->registry.listener = config->listener = request->listener;
    return registry_open(&config->registry, &config->pool, config->working_folder,
                         request->plugin_dirs);
}

rn_status compose_overlays(config *config, const config_request *request)
{
    composer self = {.config = config, .pool = &config->pool, .result = &config->written};
    tree *overrides = NEW(self.pool, request->overrides.count, tree);

    NEED(overrides);
    TRY(config_begin(config, request));
    for (int64_t i = 0; i < request->overrides.count; i++) {
        TRY(parse_override(&self, request->overrides.items[i], &overrides[i]));
        TRY(add_plugin_path(&self, &overrides[i]));
    }
    TRY(compose_defaults(&self, request));
    if (request->text)
        TRY(compose_text(&self, request));
    else if (request->path)
        TRY(compose_file(&self, request->path, config->working_folder, NULL));
    for (int64_t i = 0; i < request->overrides.count; i++)
        TRY(add_overlay(&self, &overrides[i], NULL));
    return RN_OK;
}
