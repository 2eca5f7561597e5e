/* Puts a back end through the suite that the reference back end carries. */
#include "core/cli/plugin/plugin.h"

static rn_status run_parts(network *net, json_t *parts)
{
    const ranks alone = one_rank();
    const module *reference;

    TRY(require_module(&net->config->registry, RN_KIND_BACKEND, "reference", &reference));
    if (!reference->backend.suite_part || !reference->backend.check)
        return fail("%s has no conformance suite", reference->path);
    TRY(network_open_backend(net, &alone));
    for (int part = 0; reference->backend.suite_part(part); part++) {
        const char *name = reference->backend.suite_part(part);

        *current_activity() = (activity){"back end", net->config->run.backend, name};
        forget_reason();
        const rn_status status = reference->backend.check(&net->backend, part);

        *current_activity() = (activity){0};
        json_object_set_new(parts, name,
                            json_text(status == RN_OK ? ""
                                      : *reason()     ? reason()
                                                      : "it failed, and gave no reason"));
        /* Later parts could only tell of the damage that this one has done. */
        if (status != RN_OK && net->backend.ops.wait(&net->backend) != RN_OK)
            break;
    }
    return RN_OK;
}

json_t *run_conformance(void *request)
{
    config config = {0};
    network net = {.config = &config};
    json_t *parts = json_object();
    rn_status status = config_load(&config, request);

    if (status == RN_OK)
        status = run_parts(&net, parts);
    json_t *result =
        json_pack("{soso}", "parts", parts, "error", json_text(status == RN_OK ? "" : reason()));

    network_close(&net);
    config_free(&config);
    return result;
}
