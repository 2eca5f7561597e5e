#include "core/config/importer.h"

#include "core/base/files.h"
#include "core/modules/bundled.h"
#include "core/modules/value.h"

static config *config_of(const rn_importer_host *host)
{
    return ((const importer *)host)->config;
}

static void host_tell(const rn_importer_host *host, int32_t level, const char *text)
{
    tell(&config_of(host)->listener, level, "%s", text);
}

static rn_status host_read_config(const rn_importer_host *host, const char *name,
                                  rn_layer_lines *read)
{
    layer_lines lines = {0};
    tree file;

    TRY(compose_alone(config_of(host), name, &file));
    EACH(section, file)
        EACH(entry, section->entries)
            APPEND(&config_of(host)->pool, lines,
                   (rn_layer_line){section->name, entry->key, entry->text, entry->origin.place});
    *read = (rn_layer_lines){lines.items, (int64_t)lines.count};
    return RN_OK;
}

static rn_status host_pack(const rn_importer_host *host, size_t position, const char **name,
                           const char **folder)
{
    pack_list packs = {0};

    TRY(list_packs(&config_of(host)->registry, &packs));
    *name = position < packs.count ? packs.items[position].name : NULL;
    *folder = *name ? packs.items[position].folder : NULL;
    return RN_OK;
}

static rn_status host_open_hub(const rn_importer_host *host, const rn_hub_descriptor **hub)
{
    const module *module;

    TRY(require_module(&config_of(host)->registry, RN_KIND_HUB, RN_HUB_NAME, &module));
    *hub = module->table;
    return RN_OK;
}

rn_status importer_open(importer *self, config *config)
{
    *self = (importer){{reason_buffer, host_tell, host_read_config, host_pack, host_open_hub},
                       .config = config};
    return load_bundled(RN_KIND_IMPORTER, RN_IMPORTER_NAME, (const void **)&self->calls);
}

/* ---- model.pretrained ---- */

/* The value of a key before its section is bound, or NULL if it is unset. */
static const char *text_in(pool *pool, const tree *tree, const char *section, const char *key)
{
    const entry *entry = find_entry(find_section(tree, section), key);
    char *text = entry ? pool_format(pool, "%s", entry->text) : NULL;

    return text && *unquote(text) ? text : NULL;
}

/* A stored run or model speaks for the repository that it was made from, which may be gone. */
static const char *stored_origin(pool *pool, const tree *stored, const char *repository)
{
    const char *was = text_in(pool, stored, "model", "pretrained");
    const bool is_gone = !after_prefix(repository, RN_HUB_SCHEME) && !is_folder(repository);

    return !was || same(was, repository) || is_gone ? text_in(pool, stored, "model", "origin")
                                                    : NULL;
}

static rn_status lay_beneath(config *config, tree beneath)
{
    EACH(from, config->written) {
        section *onto;

        TRY(open_section(&config->pool, &beneath, from->name, from->origin, &onto));
        EACH(entry, from->entries)
            if (!same(from->name, "model") || !same(entry->key, "origin"))
                TRY(put_entry(&config->pool, onto, *entry));
    }
    config->written = beneath;
    return RN_OK;
}

rn_status compose_pretrained(config *config, const config_request *request)
{
    pool *pool = &config->pool;
    const section *model = find_section(&config->written, "model");
    entry *given = find_entry(model, "pretrained"), *known = find_entry(model, "origin");
    rn_definition_request asked = {text_in(pool, &config->written, "model", "pretrained"),
                                   .channels = text_in(pool, &config->written, "data", "channels")};
    tree stored = {0}, defined = {0};
    importer importer;
    char *text;

    if (!asked.repository)
        return RN_OK;
    if (!after_prefix(asked.repository, RN_HUB_SCHEME))
        NEED((asked.repository = absolute_path(pool, given->origin.folder, asked.repository)) &&
             (given->text =
                  format_value(pool, &(rn_option){.type = RN_TYPE_TEXT}, &asked.repository)));
    /* A run's config.ini has both keys. */
    if (known && known->origin.overlay >= given->origin.overlay)
        stored = config->written;
    else if (request->read_stored)
        TRY(request->read_stored(request->listener.context, &stored));
    asked.origin = stored_origin(pool, &stored, asked.repository);
    TRY(importer_open(&importer, config));
    TRY_IN(importer.calls->define(&importer.host, &asked, pool, &text), "model.pretrained");
    TRY(parse_ini(pool, text, (origin){asked.repository, ".", 0}, &defined));
    return lay_beneath(config, defined);
}
