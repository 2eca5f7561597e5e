#include "core/config/choices.h"

#include "core/base/files.h"
#include "core/modules/value.h"

#include <sys/stat.h>

const rn_option choice_options[] = {
    RN_TEXTS(choice_settings, plugins, "",
             "The PACK/NAME that each plain name of a plugin means. A run records its own here."),
    RN_OPTIONS_END,
};

static rn_status remember(registry *registry, const char *type)
{
    if (!choice_for(registry, last_component(type)))
        APPEND(registry->pool, registry->chosen, type);
    return RN_OK;
}

static rn_status add_choices(config *config, const tree *given)
{
    const entry *entry = find_entry(find_section(given, "run"), "plugins");
    rn_texts types;

    if (!entry)
        return RN_OK;
    TRY_IN(parse_value(&config->pool, choice_options, entry->text, ".", &types), "%s: run.plugins",
           entry->origin.place);
    EACH(type, types) {
        const char *slash = strchr(*type, '/');

        if (!slash || slash == *type || !is_plugin_name(slash + 1))
            return refuse("%s: run.plugins: expected PACK/NAME, not '%s'", entry->origin.place,
                          *type);
        const char *earlier = choice_for(&config->registry, slash + 1);

        if (earlier && !same(earlier, *type) && given == &config->written)
            return refuse("%s: run.plugins has both %s and %s; keep one", entry->origin.place,
                          earlier, *type);
        TRY(remember(&config->registry, *type));
    }
    return RN_OK;
}

/* A run may be resumed with the config that started it, which says less than its config.ini. A
 * resume needs only the checkpoint, so a config.ini that cannot be read is passed over. */
static rn_status add_choices_of_run(config *config)
{
    const char *path = pool_format(&config->pool, "%s/config.ini", config->run.dir);
    struct stat status;
    tree stored = {0};
    char *text;

    NEED(path);
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        read_text(&config->pool, path, MAX_CONFIG_BYTES, &text) == RN_OK &&
        parse_ini(&config->pool, text, (origin){.place = path, .folder = "."}, &stored) == RN_OK)
        return add_choices(config, &stored);
    return RN_OK;
}

rn_status read_choices(config *config)
{
    TRY(add_choices(config, &config->written));
    return config->run.dir && *config->run.dir ? add_choices_of_run(config) : RN_OK;
}

/* Turns NAME into PACK/NAME if the pack has such a module. The bundled configs get no such favour,
 * or a pack that copies the name of a default hook would go unnoticed. */
static rn_status prefer_pack(config *config, const char *pack, const char **name)
{
    const module_file *file;

    if (!pack || same(pack, BUNDLED_PACK) || strchr(*name, '/'))
        return RN_OK;
    const char *type = pool_format(&config->pool, "%s/%s", pack, *name);

    NEED(type);
    TRY(find_module(&config->registry, type, NULL, &file));
    *name = file ? type : *name;
    return RN_OK;
}

/* A model file names a pack's module in full. A plain name there means the bundled module, if there
 * is one, whatever has been installed since. */
static rn_status prefer_origin(config *config, origin from, const char **name)
{
    const module_file *file;

    if (!from.overlay || from.overlay != config->model_overlay || strchr(*name, '/'))
        return prefer_pack(config, pack_of(config, from), name);
    const char *type = pool_format(&config->pool, BUNDLED_PACK "/%s", *name);

    NEED(type);
    TRY(find_module(&config->registry, type, NULL, &file));
    return file ? remember(&config->registry, type) : RN_OK;
}

/* For the packs whose configs have this section. The first to bring it in decides. */
static rn_status prefer_packs_with(config *config, const section *section, const char **name)
{
    EACH(known, config->pack_sections)
        if (same(known->section, section->name))
            TRY(prefer_pack(config, known->pack, name));
    return RN_OK;
}

/* A name that means nothing is left for whoever loads it to refuse. */
static rn_status settle(config *config, const char *key, const char **recorded, const char **type)
{
    const module_file *file;

    *type = *recorded;
    if (strchr(*recorded, '/') || find_own_hook(&config->registry, *recorded))
        return RN_OK;
    TRY(find_module(&config->registry, *recorded, key, &file));
    if (!file || !file->folder->is_pack)
        return RN_OK;
    *type = file->type;
    if (!same(file->folder->name, BUNDLED_PACK))
        *recorded = file->type;
    return remember(&config->registry, file->type);
}

static rn_status choose_one(config *config, const char *section, const char *key, const char **name)
{
    const origin from = setting_of(config, section, key)->origin;
    const char *type;

    TRY(prefer_origin(config, from, name));
    TRY_IN(settle(config, "run.plugins", name, &type), "%s.%s", section, key);
    return RN_OK;
}

static rn_texts *names_in(const config *config, const rn_plugin_list *list)
{
    return setting_of(config, "data", list->key)->field;
}

static rn_status choose_list(config *config, const rn_plugin_list *list)
{
    name_list chosen = {0};

    EACH(name, *names_in(config, list)) {
        APPEND(&config->pool, chosen, *name);
        TRY(choose_one(config, "data", list->key, &LAST(chosen)));
    }
    *names_in(config, list) = texts_of(chosen);
    return RN_OK;
}

rn_status choose_engine(config *config, const char **name)
{
    const rn_option *option = &model_options[0];
    const entry *written = find_entry(find_section(&config->written, "model"), option->name);
    const char *type;

    TRY_IN(parse_value(&config->pool, option, written ? written->text : option->initial, ".", name),
           "model.type");
    TRY(prefer_origin(config, written ? written->origin : (origin){0}, name));
    TRY_IN(settle(config, "run.plugins", name, &type), "model.type");
    return RN_OK;
}

rn_status choose_core_plugins(config *config)
{
    const rn_source_descriptor *source = config->source.descriptor;

    TRY(choose_one(config, "run", "backend", &config->run.backend));
    for (const rn_plugin_list *list = source->plugin_lists; list->key; list++)
        if (!list->selector || !has_default_value(setting_of(config, "data", list->selector)))
            TRY(choose_list(config, list));
    return RN_OK;
}

rn_status choose_hook(config *config, const section *section, origin from, const char **type,
                      const char **recorded)
{
    const char *key = pool_format(&config->pool, "%s.type", section->name);

    NEED(key);
    *recorded = *type;
    TRY(find_entry(section, "type") ? prefer_origin(config, from, recorded)
                                    : prefer_packs_with(config, section, recorded));
    return settle(config, key, recorded, type);
}

rn_status choose_for_section(config *config, const section *section, const char **type)
{
    const rn_source_descriptor *source = config->source.descriptor;
    const char *name = strchr(section->name, '.') + 1;

    if (strchr(name, '/'))
        return refuse("[%s] takes the plugin's plain name; PACK/NAME goes in the key that uses it",
                      section->name);
    if (same(last_component(config->run.backend), name))
        name = config->run.backend;
    for (const rn_plugin_list *list = source->plugin_lists; list->key; list++)
        EACH(used, *names_in(config, list))
            if (same(last_component(*used), name))
                name = *used;
    TRY(prefer_packs_with(config, section, &name));
    TRY(settle(config, "run.plugins", &name, type));
    /* The section's name has no room for the pack. */
    return strchr(*type, '/') ? remember(&config->registry, *type) : RN_OK;
}
