/* Gives each section that was written to the schema that owns it. */
#include "core/config/config.h"

#include "core/base/files.h"
#include "core/config/choices.h"
#include "core/modules/bundled.h"
#include "core/modules/value.h"

static const char *const core_sections[] = {"run", "data", "model", "train", "parallel"};

group *find_group(const config *config, const char *name)
{
    EACH(group, config->groups)
        if (same(group->name, name))
            return group;
    return NULL;
}

setting *setting_of(const config *config, const char *section, const char *key)
{
    return find_setting(find_group(config, section), key);
}

const char *pack_of(const config *config, origin from)
{
    return config->overlay_packs.items[from.overlay];
}

bool is_shipped(const config *config, origin from)
{
    return pack_of(config, from) && same(pack_of(config, from), BUNDLED_PACK);
}

static rn_status bind_named(config *config, const char *name, const schema *schemas, group *bound)
{
    const section *written = find_section(&config->written, name);
    const section absent = {.name = name, .origin.place = "the config"};

    return bind_section(&config->pool, &config->listener, written ? written : &absent, schemas,
                        bound);
}

typedef VECTOR(schema) schema_list;

/* A plugin that has not been loaded yet has no keys. */
static rn_status add_joined(pool *pool, const joined_plugin *plugin, const char *section,
                            schema_list *schemas)
{
    if (!plugin->joining)
        return RN_OK;
    for (const rn_joined_keys *keys = plugin->joining->keys; keys->section; keys++)
        if (same(keys->section, section))
            APPEND(pool, *schemas, (schema){keys->options, (char *)plugin->state + keys->offset});
    return RN_OK;
}

static rn_status bind_core_section(config *config, const char *name, const schema *own)
{
    schema_list schemas = {0};

    for (; own->options; own++)
        APPEND(&config->pool, schemas, *own);
    TRY(add_joined(&config->pool, &config->source, name, &schemas));
    TRY(add_joined(&config->pool, &config->engine, name, &schemas));
    APPEND(&config->pool, schemas, (schema){0});
    APPEND(&config->pool, config->groups, (group){0});
    return bind_named(config, name, schemas.items, &LAST(config->groups));
}

/* [run] says where the plugins are, so it is read before any of them. */
static rn_status resolve_run(config *config)
{
    choice_settings choices;

    TRY(bind_core_section(
        config, "run", (schema[]){{run_options, &config->run}, {choice_options, &choices}, {0}}));
    /* The registry keeps run.plugins, whose growth as names are settled is no change of config. */
    LAST(config->groups).settings.count--;
    config->registry.configured.count = 0;
    EACH(folder, config->run.plugin_path)
        APPEND(&config->pool, config->registry.configured, *folder);
    return read_choices(config);
}

static rn_status join(config *config, joined_plugin *plugin, const void *descriptor,
                      const rn_joining *joining)
{
    const size_t size = ((const rn_descriptor *)descriptor)->state_size;

    *plugin = (joined_plugin){descriptor, joining, pool_alloc(&config->pool, 1, size)};
    NEED(plugin->state);
    return RN_OK;
}

static rn_status load_source(config *config)
{
    const rn_source_descriptor *source;

    TRY(load_bundled(RN_KIND_SOURCE, SOURCE_PLUGIN, (const void **)&source));
    return join(config, &config->source, source, &source->joining);
}

static rn_status load_engine(config *config, const char **type)
{
    const module *module;

    TRY(choose_engine(config, type));
    TRY_IN(require_module(&config->registry, RN_KIND_MODEL, *type, &module), "model.type");
    const rn_model_descriptor *engine = module->table;

    return join(config, &config->engine, engine, &engine->joining);
}

static rn_status resolve_core(config *config)
{
    const schema schemas[COUNT(core_sections)][2] = {
        [2] = {{model_options, &config->model}},
        {{train_options, &config->train}},
        {{parallel_options, &config->parallel}},
    };
    const char *type;

    TRY(load_source(config));
    TRY(load_engine(config, &type));
    for (size_t i = 1; i < COUNT(core_sections); i++)
        TRY(bind_core_section(config, core_sections[i], schemas[i]));
    config->model.type = type;
    return choose_named_plugins(config);
}

static rn_status bind_plugin(config *config, const module *module, void **state, group *bound)
{
    const char *name =
        pool_format(&config->pool, "%s.%s", kind_name(module->about.kind), module->about.name);

    NEED(name && (*state = pool_alloc(&config->pool, 1, module->about.state_size)));
    return bind_named(config, name, (schema[]){{module->about.options, *state}, {0}}, bound);
}

rn_status config_open_plugin(config *config, uint32_t kind, const char *name, const module **module,
                             void **state)
{
    group bound;

    TRY(require_module(&config->registry, kind, name, module));
    TRY(bind_plugin(config, *module, state, &bound));
    /* A stored run may have kept a former default, which the config's text does not show. */
    EACH(fresh, bound.settings) {
        const setting *kept = find_setting(find_group(config, bound.name), fresh->option->name);

        if (kept && kept->former)
            memcpy(fresh->field, kept->field, field_size(fresh->option));
    }
    return RN_OK;
}

static rn_status resolve_plugin(config *config, const section *section, uint32_t kind)
{
    const module *module;
    const char *type;
    void *state;

    TRY_IN(choose_for_section(config, kind, section, &type), "%s", section->origin.place);
    TRY_IN(require_module(&config->registry, kind, type, &module), "%s", section->origin.place);
    APPEND(&config->pool, config->groups, (group){0});
    return bind_plugin(config, module, &state, &LAST(config->groups));
}

static bool has_instances(uint32_t kind)
{
    return kind >= RN_KIND_LOSS && kind <= RN_KIND_DATASET;
}

/* Its options are recorded even if they are all defaults, so that a resume sees any change. */
static rn_status resolve_named(config *config, named_plugin *plugin)
{
    const rn_plugin_key *key = plugin->key;
    const char *place = setting_of(config, key->section, key->key)->origin.place;
    group bound;

    TRY_IN(require_module(&config->registry, key->kind, plugin->name, &plugin->module), "%s: %s.%s",
           place, key->section, key->key);
    TRY(bind_plugin(config, plugin->module, &plugin->state, &bound));
    if (find_group(config, bound.name))
        return refuse("%s: %s.%s names '%s' twice", place, key->section, key->key,
                      plugin->module->about.name);
    if (bound.settings.count)
        APPEND(&config->pool, config->groups, bound);
    return RN_OK;
}

/* Options are used or refused, unless a later overlay has chosen another plugin. */
static rn_status check_is_named(const config *config, const section *section, uint32_t kind)
{
    const char *name = strchr(section->name, '.') + 1;
    const rn_plugin_key *key = key_for_kind(config, kind);
    int latest = section->origin.overlay;

    EACH(plugin, config->named)
        if (plugin->key->kind == kind && same(last_component(plugin->name), name))
            return RN_OK;
    EACH(entry, section->entries)
        latest = MAX(latest, entry->origin.overlay);
    if (!key || setting_of(config, key->section, key->key)->origin.overlay > latest)
        return RN_OK;
    return refuse("%s: [%s] would have no effect unless %s.%s names %s", section->origin.place,
                  section->name, key->section, key->key, name);
}

static rn_status resolve_layers(config *config, const section *section)
{
    layer_lines *lines = after_prefix(section->name, "block.") ? &config->blocks : &config->layers;
    const char *name = strchr(section->name, '.') + 1;

    EACH(entry, section->entries) {
        char *text = pool_format(&config->pool, "%s", entry->text);

        NEED(text);
        entry->text = unquote(text);
        TRY(choose_layer(config, entry));
        APPEND(&config->pool, *lines,
               (rn_layer_line){name, entry->key, entry->text, entry->origin.place});
    }
    APPEND(&config->pool, config->groups, (group){.name = section->name, .layers = section});
    return RN_OK;
}

static rn_status refuse_section(config *config, const section *unknown)
{
    static const char *const families[] = {"config", "model.backbone", "model.cls_head"};
    name_list names = {0};

    for (size_t i = 0; i < COUNT(core_sections); i++)
        APPEND(&config->pool, names, core_sections[i]);
    for (size_t i = 0; i < COUNT(families); i++)
        APPEND(&config->pool, names, families[i]);
    EACH(section, config->written)
        if (after_prefix(section->name, "hook."))
            APPEND(&config->pool, names, section->name);
    EACH(chain, config->key_chains)
        APPEND(&config->pool, names, chain->key);
    explain("%s: unknown section [%s]", unknown->origin.place, unknown->name);
    suggest(unknown->name, names.items, names.count);
    return RN_INVALID;
}

static rn_status resolve_section(config *config, const section *section)
{
    if (find_group(config, section->name))
        return RN_OK;
    if (after_prefix(section->name, "hook."))
        return resolve_hook(config, section);
    if (holds_layers(section->name))
        return resolve_layers(config, section);
    if (after_prefix(section->name, "backend."))
        return resolve_plugin(config, section, RN_KIND_BACKEND);
    if (after_prefix(section->name, "reader."))
        return resolve_plugin(config, section, RN_KIND_READER);
    for (uint32_t kind = RN_KIND_LOSS; has_instances(kind); kind++) {
        const char *rest = after_prefix(section->name, kind_name(kind));

        if (rest && *rest == '.')
            return check_is_named(config, section, kind);
    }
    return refuse_section(config, section);
}

rn_status config_load(config *config, const config_request *request)
{
    TRY(compose_overlays(config, request));
    TRY(resolve_run(config));
    TRY(compose_pretrained(config, request));
    TRY(resolve_core(config));
    EACH(plugin, config->named)
        if (has_instances(plugin->key->kind))
            TRY(resolve_named(config, plugin));
    /* Hooks go last, so that a dump reads from the general to the particular. */
    for (int hooks = 0; hooks <= 1; hooks++)
        EACH(section, config->written)
            if (hooks == (after_prefix(section->name, "hook.") != NULL))
                TRY(resolve_section(config, section));
    return check_settings(config);
}

void config_free(config *config)
{
    destroy_instances(config);
    pool_free(&config->pool);
}
