/* What the operand of check-plugin stands for: a module, a plugin or a whole pack. */
#include "core/cli/plugin/check/check.h"

#include "core/base/files.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct subject {
    command_line *line;
    config config; /* for its registry */
    const module_folder *pack;
    module_files plugins;
    json_t *descriptions;
    const char *folder; /* temporary */
    int failures;
} subject;

static rn_status find_in_module(subject *self, const char *file)
{
    pool *pool = &self->line->pool;
    const char *path = strchr(file, '/') ? file : pool_format(pool, "./%s", file);
    const char *stem = pool_copy(pool, last_component(file), strcspn(last_component(file), "."));
    exported_plugins exported;

    NEED(path && stem);
    TRY(peek_plugins(pool, path, &exported));
    EACH(plugin, exported)
        APPEND(pool, self->plugins,
               (module_file){.name = plugin->member ? plugin->member : stem,
                             .path = path,
                             .member = plugin->member,
                             .kind = plugin->kind});
    return RN_OK;
}

/* The folder becomes the first plugin directory, so that its configs find its plugins. */
static rn_status find_in_folder(subject *self, const char *path)
{
    command_line *line = self->line;
    const name_list others = line->plugin_dirs;
    module_folders folders = {0};

    line->plugin_dirs = (name_list){0};
    APPEND(&line->pool, line->plugin_dirs, path);
    EACH(other, others)
        APPEND(&line->pool, line->plugin_dirs, *other);
    TRY(open_registry(line, &self->config));
    TRY(list_folders(&self->config.registry, &folders));
    EACH(folder, folders)
        if (!self->pack && is_same_file(folder->path, path))
            self->pack = folder;
    return self->pack ? RN_OK : refuse("cannot read the folder %s", path);
}

static rn_status find_subject(subject *self, const char *operand)
{
    registry *registry = &self->config.registry;

    if (is_folder(operand))
        TRY(find_in_folder(self, operand));
    else if (access(operand, F_OK) == 0)
        return find_in_module(self, operand);
    else if (has_suffix(operand, ".so") || strspn(operand, "./~"))
        return refuse("cannot open %s: %s", operand, strerror(errno));
    else {
        TRY(open_registry(self->line, &self->config));
        TRY(find_by_name(registry, operand, &self->plugins, &self->pack));
    }
    if (!self->pack)
        return RN_OK;
    self->plugins.count = 0;
    return list_plugins_of(registry, self->pack, &self->plugins);
}

static rn_status check_samples(const subject *self, rn_texts samples)
{
    bool are_wanted = false;

    EACH(plugin, self->plugins)
        are_wanted |=
            !plugin->kind || plugin->kind == RN_KIND_READER || plugin->kind == RN_KIND_DATASET;
    EACH(sample, samples) {
        if (access(*sample, F_OK) != 0)
            return refuse("cannot open %s: %s", *sample, strerror(errno));
        if (!are_wanted)
            return refuse("unexpected '%s': only a reader or a data set is tried on samples",
                          *sample);
    }
    return RN_OK;
}

static json_t *load_in_child(void *request)
{
    static config config; /* these last as long as the child process */
    static network network;
    const bool loads =
        config_load(&config, request) == RN_OK &&
        (!config.layers.count || network_define(&network, &config, 1, false) == RN_OK);

    return json_pack("{so}", "error", json_text(loads ? "" : reason()));
}

static rn_status check_config(subject *self, const char *name)
{
    pool *pool = &self->line->pool;
    const char *rule = pool_format(pool, "%s loads", name);
    config_request request = {.path = name, .plugin_dirs = texts_of(self->line->plugin_dirs)};
    name_list overrides = {0};
    outcome outcome;

    NEED(rule);
    EACH(override, self->line->overrides)
        if (after_prefix(*override, "run."))
            APPEND(pool, overrides, *override);
    request.overrides = texts_of(overrides);
    TRY(in_child(pool, load_in_child, &request, TRIAL_SECONDS, &outcome));
    report(&self->failures, rule, fault_of(&outcome));
    json_decref(outcome.result);
    return RN_OK;
}

/* If the pack cannot be used, every other line would say so again. */
static rn_status check_pack_itself(subject *self)
{
    registry *registry = &self->config.registry;
    const module_folder *pack = self->pack;
    name_list configs = {0};

    /* Some of the bundled ones are no configs, but tables for the importer and for resumes. */
    if (pack->is_pack && !same(pack->name, BUNDLED_PACK))
        TRY(list_configs_of(registry, pack, &configs));
    if (!self->plugins.count && !configs.count)
        return refuse("%s has no modules and no configs; has it been built?", pack->path);
    if (!pack->manifest.version && !pack->manifest.fault)
        report_untried("its version", ", for want of a " MANIFEST_FILE " that gives one");
    if (!report(&self->failures, "the pack's manifest is sound, and its needs are met",
                check_pack(registry, pack) == RN_OK ? "" : reason()))
        self->plugins.count = configs.count = 0;
    EACH(config, configs)
        TRY(check_config(self, *config));
    return RN_OK;
}

static rn_status check_one(subject *self, size_t position, rn_texts samples)
{
    checker checker = {
        .pool = &self->line->pool,
        .file = &self->plugins.items[position],
        .description = json_array_get(self->descriptions, position),
        .samples = samples,
        .is_alone = !self->pack && self->plugins.count == 1,
        .folder = pool_format(&self->line->pool, "%s/%zu", self->folder, position),
    };
    const char *kind = kind_name(checker.file->kind);

    NEED(checker.folder);
    TRY(make_folders(checker.folder));
    if (!checker.is_alone) {
        printf("%s%s ", self->pack || position ? "\n" : "", kind ? kind : "plugin");
        write_printable(stdout, checker.file->name);
        putchar('\n');
    }
    checker.scalars = json_object();
    checker.reached = json_object();
    const rn_status status = check_plugin(&checker, self->line, self->plugins);

    json_decref(checker.reached);
    json_decref(checker.scalars);
    self->failures += checker.failures;
    return status;
}

static rn_status check_all(subject *self)
{
    const name_list operands = self->line->operands;
    const rn_texts samples = {operands.items + 1, (int64_t)operands.count - 1};

    TRY(find_subject(self, operands.items[0]));
    TRY(check_samples(self, samples));
    if (self->pack)
        TRY(check_pack_itself(self));
    TRY(probe_plugins(&self->line->pool, self->plugins, self->descriptions));
    for (size_t i = 0; i < self->plugins.count; i++)
        TRY(check_one(self, i, samples));
    return self->failures ? fail("%s breaks the ABI's rules", operands.items[0]) : RN_OK;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

rn_status command_check_plugin(command_line *line)
{
    const char *temporary = getenv("TMPDIR");
    char *folder =
        pool_format(&line->pool, "%s/runner-XXXXXX", temporary && *temporary ? temporary : "/tmp");

    NEED(folder);
    if (!mkdtemp(folder))
        return fail_errno("create", folder);
    subject self = {.line = line, .descriptions = json_array(), .folder = folder};
    const rn_status status = check_all(&self);

    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    json_decref(self.descriptions);
    config_free(&self.config);
    return status;
}
