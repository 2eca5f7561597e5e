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
static rn_status prefer_pack(config *config, uint32_t kind, const char *pack, const char **name)
{
    const module_file *file;

    if (!pack || same(pack, BUNDLED_PACK) || strchr(*name, '/'))
        return RN_OK;
    const char *type = pool_format(&config->pool, "%s/%s", pack, *name);

    NEED(type);
    TRY(find_module(&config->registry, kind, type, NULL, &file));
    *name = file && (!file->kind || file->kind == kind) ? type : *name;
    return RN_OK;
}

/* A model file names a pack's module in full. A plain name there means the bundled module, if there
 * is one, whatever has been installed since. */
static rn_status prefer_origin(config *config, uint32_t kind, origin from, const char **name)
{
    const module_file *file;

    if (!from.overlay || from.overlay != config->model_overlay || strchr(*name, '/'))
        return prefer_pack(config, kind, pack_of(config, from), name);
    const char *type = pool_format(&config->pool, BUNDLED_PACK "/%s", *name);

    NEED(type);
    TRY(find_module(&config->registry, kind, type, NULL, &file));
    return file ? remember(&config->registry, type) : RN_OK;
}

/* For the packs whose configs have this section. The first to bring it in decides. */
static rn_status prefer_packs_with(config *config, uint32_t kind, const section *section,
                                   const char **name)
{
    EACH(known, config->pack_sections)
        if (same(known->section, section->name))
            TRY(prefer_pack(config, kind, known->pack, name));
    return RN_OK;
}

/* A name that means nothing is left for whoever loads it to refuse. */
static rn_status settle(config *config, uint32_t kind, const char *key, const char **recorded,
                        const char **type)
{
    const module_file *file;

    *type = *recorded;
    if (strchr(*recorded, '/') || find_own_hook(&config->registry, *recorded))
        return RN_OK;
    TRY(find_module(&config->registry, kind, *recorded, key, &file));
    if (!file || !file->folder->is_pack)
        return RN_OK;
    *type = file->type;
    if (!same(file->folder->name, BUNDLED_PACK))
        *recorded = file->type;
    return remember(&config->registry, file->type);
}

/* Names ignore case, as the choices of other keys do. */
static rn_status choose_one(config *config, const rn_plugin_key *key, origin from,
                            const char **name)
{
    char *lowered = pool_format(&config->pool, "%s", *name);
    const char *type;

    NEED(*name = lowered);
    lowercase(lowered + (last_component(lowered) - lowered));
    TRY(prefer_origin(config, key->kind, from, name));
    TRY_IN(settle(config, key->kind, "run.plugins", name, &type), "%s.%s", key->section, key->key);
    APPEND(&config->pool, config->named, (named_plugin){.key = key, .name = *name});
    return RN_OK;
}

static rn_status choose_for_key(config *config, const rn_plugin_key *key)
{
    const setting *setting = setting_of(config, key->section, key->key);
    name_list chosen = {0};

    if (key->selector && has_default_value(setting_of(config, key->section, key->selector)))
        return RN_OK;
    if (setting->option->type == RN_TYPE_TEXT)
        return **(const char **)setting->field
                   ? choose_one(config, key, setting->origin, setting->field)
                   : RN_OK;
    EACH(name, *(rn_texts *)setting->field) {
        APPEND(&config->pool, chosen, *name);
        TRY(choose_one(config, key, setting->origin, &LAST(chosen)));
    }
    *(rn_texts *)setting->field = texts_of(chosen);
    return RN_OK;
}

rn_status choose_engine(config *config, const char **name)
{
    const uint32_t kind = RN_KIND_MODEL;
    const rn_option *option = &model_options[0];
    const entry *written = find_entry(find_section(&config->written, "model"), option->name);
    const char *type;

    TRY_IN(parse_value(&config->pool, option, written ? written->text : option->initial, ".", name),
           "model.type");
    TRY(prefer_origin(config, kind, written ? written->origin : (origin){0}, name));
    TRY_IN(settle(config, kind, "run.plugins", name, &type), "model.type");
    return RN_OK;
}

/* The keys that name plugins, in turn; then NULL. */
static const rn_plugin_key *plugin_key_at(const config *config, int position)
{
    static const rn_plugin_key own_keys[] = {{"run", "backend", RN_KIND_BACKEND, NULL},
                                             {"train", "sampler", RN_KIND_SAMPLER, NULL},
                                             {0}};
    const rn_plugin_key *lists[] = {own_keys, config->source.joining->plugin_keys,
                                    config->engine.joining->plugin_keys};

    for (size_t i = 0; i < COUNT(lists); i++)
        for (const rn_plugin_key *key = lists[i]; key && key->section; key++)
            if (position-- == 0)
                return key;
    return NULL;
}

const rn_plugin_key *key_for_kind(const config *config, uint32_t kind)
{
    const rn_plugin_key *key;

    for (int i = 0; (key = plugin_key_at(config, i)) && key->kind != kind; i++) {
    }
    return key;
}

rn_status choose_named_plugins(config *config)
{
    const rn_plugin_key *key;

    for (int i = 0; (key = plugin_key_at(config, i)); i++)
        TRY(choose_for_key(config, key));
    return RN_OK;
}

bool is_block_or_built_in(const config *config, const char *type)
{
    const rn_model_descriptor *engine = config->engine.descriptor;
    const rn_option *options;
    const char *name, *summary;

    EACH(section, config->written)
        if ((name = after_prefix(section->name, "block.")) && strcasecmp(name, type) == 0)
            return true;
    for (int64_t i = 0; (name = engine->layer_type(i, &summary, &options)); i++)
        if (strcasecmp(name, type) == 0)
            return true;
    return false;
}

rn_status choose_layer(config *config, entry *line)
{
    const uint32_t kind = RN_KIND_LAYER;
    const size_t length = strcspn(line->text, " \t");
    const char *name = pool_copy(&config->pool, line->text, length), *type;
    bool is_plugin = false;

    NEED(name);
    EACH(file, config->registry.files)
        is_plugin |= file->kind == kind && same(file->name, name);
    if (!is_plugin || is_block_or_built_in(config, name))
        return RN_OK;
    TRY(prefer_origin(config, kind, line->origin, &name));
    TRY_IN(settle(config, kind, "run.plugins", &name, &type), "%s", line->origin.place);
    NEED(line->text = pool_format(&config->pool, "%s%s", name, line->text + length));
    return RN_OK;
}

rn_status choose_hook(config *config, const section *section, origin from, const char **type,
                      const char **recorded)
{
    const uint32_t kind = RN_KIND_HOOK;
    const char *key = pool_format(&config->pool, "%s.type", section->name);

    NEED(key);
    *recorded = *type;
    TRY(find_entry(section, "type") ? prefer_origin(config, kind, from, recorded)
                                    : prefer_packs_with(config, kind, section, recorded));
    return settle(config, kind, key, recorded, type);
}

rn_status choose_for_section(config *config, uint32_t kind, const section *section,
                             const char **type)
{
    const char *name = strchr(section->name, '.') + 1;

    if (strchr(name, '/'))
        return refuse("[%s] takes the plugin's plain name; PACK/NAME goes in the key that uses it",
                      section->name);
    EACH(used, config->named)
        if (used->key->kind == kind && same(last_component(used->name), last_component(name)))
            name = used->name;
    TRY(prefer_packs_with(config, kind, section, &name));
    TRY(settle(config, kind, "run.plugins", &name, type));
    /* The section's name has no room for the pack. */
    return strchr(*type, '/') ? remember(&config->registry, *type) : RN_OK;
}
