/* The host's side of the plugin that reads other programs' models, and model.pretrained. */
#include "core/config/config.h"

#include "core/base/files.h"
#include "core/modules/bundled.h"
#include "core/modules/ini.h"
#include "core/modules/value.h"

#include <runner/private/importer.h>

typedef struct importer {
    rn_importer_host host; /* first, for the host's functions to find the rest */
    config *config;
} importer;

static config *config_of(const rn_importer_host *host)
{
    return ((const importer *)host)->config;
}

static void host_tell(const rn_importer_host *host, int32_t level, const char *text)
{
    tell(&config_of(host)->listener, level, "%s", text);
}

static rn_status host_read_config(const rn_importer_host *host, const char *name, tree *read)
{
    return compose_alone(config_of(host), name, read);
}

static rn_status host_pack(const rn_importer_host *host, size_t position, const char **name,
                           const char **folder)
{
    registry *registry = &config_of(host)->registry;
    pack_list packs = {0};
    size_t usable = 0;

    TRY(list_packs(registry, &packs));
    EACH(pack, packs)
        if (!pack->pack || check_pack(registry, pack->pack) == RN_OK)
            packs.items[usable++] = *pack;
        else if (position == 0)
            tell(&registry->listener, RN_WARNING, "a pack is passed over: %s", reason());
    *name = position < usable ? packs.items[position].name : NULL;
    *folder = *name ? packs.items[position].folder : NULL;
    return RN_OK;
}

static rn_status host_open_hub(const rn_importer_host *host, const rn_hub_descriptor **hub)
{
    const module *module;

    TRY(require_module(&config_of(host)->registry, RN_KIND_HUB, RN_HUB_NAME, &module));
    *hub = module->table;
    config_of(host)->registry.files.count = 0; /* a config may yet name more folders */
    return RN_OK;
}

rn_status importer_open(config *config, const rn_importer_host **host)
{
    importer *self = NEW(&config->pool, 1, importer);

    NEED(self);
    *self = (importer){{NULL, reason_buffer, host_tell, host_read_config, host_pack, host_open_hub},
                       config};
    *host = &self->host;
    return load_bundled(RN_KIND_IMPORTER, RN_IMPORTER_NAME, (const void **)&self->host.calls);
}

/* ---- model.pretrained ---- */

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

/* A run's config.ini has both keys, and so needs nothing else. */
static rn_status find_stored(config *config, const config_request *request, const entry *given,
                             tree *stored)
{
    const entry *known = find_entry(find_section(&config->written, "model"), "origin");

    if (known && known->origin.overlay >= given->origin.overlay)
        *stored = config->written;
    return stored->count || !request->read_stored
               ? RN_OK
               : request->read_stored(request->store, config->run.dir, stored);
}

rn_status compose_pretrained(config *config, const config_request *request)
{
    entry *given = find_entry(find_section(&config->written, "model"), "pretrained");
    const rn_option as_text = {.type = RN_TYPE_TEXT};
    const rn_importer_host *importer;
    tree stored = {0}, defined = {0};
    const char *name = "";
    char *text;

    if (given)
        TRY(parse_value(&config->pool, &as_text, given->text, ".", &name));
    if (!given || !*name)
        return RN_OK;
    if (!after_prefix(name, RN_HUB_SCHEME))
        NEED((name = absolute_path(&config->pool, given->origin.folder, name)) &&
             (given->text = format_value(&config->pool, &as_text, &name)));
    TRY(find_stored(config, request, given, &stored));
    TRY(importer_open(config, &importer));
    TRY_IN(importer->calls->define(importer,
                                   &(rn_definition_request){name, &config->written, &stored},
                                   &config->pool, &text),
           "model.pretrained");
    TRY(parse_ini(&config->pool, text, (origin){name, ".", 0}, &defined));
    return lay_beneath(config, defined);
}
