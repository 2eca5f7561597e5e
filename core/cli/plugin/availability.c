#include "core/cli/plugin/plugin.h"

#include "core/base/machine.h"

/* A back end may have a device to start and large libraries to load. */
enum { OPEN_SECONDS = 120 };

static rn_status open_with_defaults(pool *pool, const char *path, json_t *result)
{
    static const rn_backend_host host = {explain, free_host_memory};
    rn_backend backend = {.host = &host, .threads = usable_processors(), .local_ranks = 1};
    const section no_keys = {.name = "backend", .origin = {.place = path}};
    group unused = {0};
    module module;

    TRY(module_load(pool, path, NULL, &module));
    NEED(backend.state = pool_alloc(pool, 1, module.about.state_size));
    TRY(bind_section(pool, NULL, &no_keys, (schema[]){{module.about.options, backend.state}, {0}},
                     &unused));
    const rn_backend_descriptor *calls = module.table;

    TRY(calls->open(&backend));
    json_object_set_new(result, "device", json_text(backend.description));
    if (calls->close)
        calls->close(&backend);
    return RN_OK;
}

static json_t *open_in_child(void *path)
{
    json_t *result = json_object();
    pool pool = {0};

    if (open_with_defaults(&pool, path, result) != RN_OK)
        json_object_set_new(result, "reason", json_text(reason()));
    return result;
}

rn_status probe_backend(pool *pool, const char *path, json_t *description)
{
    outcome outcome;

    TRY(in_child(pool, open_in_child, (void *)path, OPEN_SECONDS, &outcome));
    json_t *result =
        outcome.result ? outcome.result : json_pack("{so}", "reason", json_text(outcome.death));

    NEED(json_object_update_new(description, result) == 0);
    return RN_OK;
}
