#include "core/store/store.h"

#include "core/config/former.h"
#include "core/modules/bundled.h"
#include "core/ranks/ranks.h"

#include <limits.h>

#define STORE_PLUGIN "run_folder"

static rn_status find_source(const rn_source_descriptor **source)
{
    return load_bundled(RN_KIND_SOURCE, SOURCE_PLUGIN, (const void **)source);
}

static rn_key_facts key_facts(const rn_store *self, const char *section, const char *key)
{
    const setting *setting = setting_of(self->owner, section, key);

    return setting ? (rn_key_facts){true, setting->option->flags & RN_FIXED, is_as_before(setting)}
                   : (rn_key_facts){0};
}

static json_t *versions_in_use(const rn_store *self)
{
    const config *config = self->owner;
    json_t *versions = json_pack("{ss}", "runner", RN_PLUGIN_VERSION);

    EACH(module, config->registry.loaded) {
        const rn_descriptor *about = &(*module)->about;
        char name[2 * NAME_MAX];

        snprintf(name, sizeof name, "%s %s", kind_name(about->kind), about->name);
        json_object_set_new(versions, name, json_text(about->version ? about->version : ""));
    }
    return versions;
}

static rn_status open_importer(const rn_store *self, const struct rn_importer_host **importer)
{
    return importer_open(self->owner, importer);
}

rn_status store_open(rn_store *self, config *config, const rn_store_services *services)
{
    static const rn_store_host host = {reason_buffer, parse_ini,       find_source,
                                       agree,         share_text,      gather,
                                       key_facts,     versions_in_use, open_importer};

    *self = (rn_store){.host = &host,
                       .pool = &config->pool,
                       .listener = &config->listener,
                       .owner = config,
                       .services = services};
    TRY(load_bundled(RN_KIND_STORE, STORE_PLUGIN, (const void **)&self->calls));
    NEED(self->state = pool_alloc(self->pool, 1, self->calls->state_size));
    return self->calls->open(self);
}

void store_close(rn_store *self)
{
    if (self->state)
        self->calls->close(self);
}

rn_status keep_stored_values(const rn_store *self, config *config, bool is_users)
{
    const rn_source_descriptor *source = config->source.descriptor;
    const rn_loaded_file *loaded = &self->loaded;

    if (loaded->is_checkpoint && is_users)
        return keep_former_values(config, &loaded->config, NULL);
    TRY(keep_former_values(config, &loaded->run_folder_config, source->kept_by_run_folder));
    /* Without the config that it was made with, a model can only speak for its preprocessing. */
    return loaded->preprocessing.count
               ? keep_former_values(config, &loaded->preprocessing, source->kept_by_model)
               : RN_OK;
}

const rn_tensor *stored_tensor(const void *store, const char *name)
{
    const rn_store *self = store;

    return self->calls->saved(self, name);
}
