/* The host's side of <runner/instance.h>. */
#include "core/config/config.h"

typedef struct instance {
    rn_live_instance live; /* first, for the host's functions to find the rest */
    config *config;
} instance;

void tell_for_plugin(const config *self, const char *kind, const char *name, int32_t level,
                     const char *format, va_list arguments)
{
    char text[REASON_SIZE];

    vsnprintf(text, sizeof text, format, arguments);
    if (level <= RN_WARNING)
        tell(&self->listener, MAX(level, RN_ERROR), "%s '%s': %s", kind, name, text);
    else
        tell(&self->listener, MIN(level, RN_DETAIL), "%s", text);
}

RN_PRINTF(3) static void host_log(rn_instance *handle, int32_t level, const char *format, ...)
{
    const instance *self = (instance *)handle;
    va_list arguments;

    va_start(arguments, format);
    tell_for_plugin(self->config, self->live.kind, handle->name, level, format, arguments);
    va_end(arguments);
}

static const void *host_extension(rn_instance *handle, const char *name)
{
    return same(name, RN_CONFIG) ? &((instance *)handle)->config->lookup : NULL;
}

static rn_status start(const rn_instances *functions, const void *descriptor, const char *name,
                       void *state, rn_live_instance **started)
{
    static const rn_instance_host host = {sizeof host, explain, host_log, host_extension};
    config *config = OWNER_OF(functions, struct config, instances);
    const rn_instance_descriptor *calls = descriptor;
    instance *self = NEW(&config->pool, 1, instance);

    NEED(self);
    *self = (instance){{{&host, state, name, config->info}, calls, kind_name(calls->kind)}, config};
    APPEND(&config->pool, config->started, *started = &self->live);
    const activity outer = enter_instance(&self->live, "create");
    const rn_status status = calls->create ? calls->create(&self->live.handle) : RN_OK;

    config->started.count -= status != RN_OK;
    return leave_plugin(outer, status);
}

const named_plugin *find_named(const config *self, uint32_t kind)
{
    EACH(plugin, self->named)
        if (plugin->key->kind == kind)
            return plugin;
    return NULL;
}

static rn_status open_named(const rn_instances *functions, uint32_t kind, const char *name,
                            rn_live_instance **started)
{
    config *config = OWNER_OF(functions, struct config, instances);
    named_plugin chosen = {0};

    EACH(plugin, config->named)
        chosen = plugin->key->kind == kind && same(plugin->name, name) ? *plugin : chosen;
    if (!chosen.module)
        TRY(config_open_plugin(config, kind, name, &chosen.module, &chosen.state));
    if ((kind == RN_KIND_LOSS || kind == RN_KIND_SAMPLER) &&
        !suits_task(kind == RN_KIND_LOSS ? chosen.module->loss.tasks : chosen.module->sampler.tasks,
                    config->info))
        return refuse("the %s '%s' is not for data.task = %s", kind_name(kind), name,
                      task_name(config->info));
    return start(functions, &chosen.module->about, chosen.module->about.name, chosen.state,
                 started);
}

static rn_status find_layer(const rn_instances *functions, const char *name,
                            const void **descriptor, rn_texts *known)
{
    registry *registry = &OWNER_OF(functions, config, instances)->registry;
    const module_file *file;
    const module *found = NULL;
    name_list names = {0};

    TRY(find_module(registry, RN_KIND_LAYER, name, "run.plugins", &file));
    if (file || strchr(name, '/'))
        TRY(require_module(registry, RN_KIND_LAYER, name, &found));
    else
        TRY(list_names(registry, RN_KIND_LAYER, false, &names));
    *descriptor = found ? &found->layer : NULL;
    *known = texts_of(names);
    return RN_OK;
}

const rn_instances instance_functions = {open_named, find_layer, start};

/* The reason for an earlier failure stays as it is. */
void destroy_instances(config *self)
{
    const activity outer = *current_activity();

    while (self->started.count) {
        rn_live_instance *live = self->started.items[--self->started.count];
        const rn_instance_descriptor *calls = live->calls;

        *current_activity() = (activity){live->kind, live->handle.name, "destroy"};
        if (calls->destroy)
            calls->destroy(&live->handle);
    }
    *current_activity() = outer;
}
