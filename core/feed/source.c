#include "core/feed/source.h"

static rn_status open_plugin(rn_source *source, uint32_t kind, const char *name,
                             const rn_descriptor **descriptor, void **state)
{
    const module *module;

    TRY(config_open_plugin(source->owner, kind, name, &module, state));
    *descriptor = &module->about;
    return RN_OK;
}

static const char *place_of(const rn_source *source, const char *key)
{
    return setting_of(source->owner, "data", key)->origin.place;
}

static bool is_written(const rn_source *source, const char *key)
{
    return setting_of(source->owner, "data", key)->origin.overlay > 0;
}

rn_source source_of(config *config)
{
    static const rn_source_host host = {reason_buffer, open_plugin, place_of, is_written};

    return (rn_source){.host = &host,
                       .owner = config,
                       .calls = config->source.descriptor,
                       .state = config->source.state,
                       .pool = &config->pool,
                       .listener = &config->listener,
                       .instances = &config->instances};
}

void source_close(rn_source *self)
{
    if (self->calls)
        self->calls->close(self);
}
