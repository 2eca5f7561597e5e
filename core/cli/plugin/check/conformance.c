/* Puts a back end through the suite that the reference back end carries. */
#include "core/cli/plugin/check/check.h"

enum { CONFORMANCE_SECONDS = 300 };

static rn_status run_part(network *net, const rn_backend_descriptor *suite, int part, json_t *parts)
{
    const char *name = suite->suite_part(part);
    bool declined = false;
    char title[128];

    *current_activity() = (activity){"back end", net->config->run.backend, name};
    forget_reason();
    const rn_status status = suite->check(&net->backend, part, &declined);
    const char *fault = *reason() ? reason() : "it failed, and gave no reason";

    *current_activity() = (activity){0};
    snprintf(title, sizeof title, "%s%s", name,
             declined && status == RN_OK ? ", which it declines" : "");
    json_object_set_new(parts, title, json_text(status == RN_OK ? "" : fault));
    return status;
}

static rn_status run_parts(network *net, json_t *parts)
{
    const ranks alone = one_rank();
    const module *reference;

    TRY(require_module(&net->config->registry, RN_KIND_BACKEND, "reference", &reference));
    const rn_backend_descriptor *suite = reference->table;

    if (!suite->suite_part || !suite->check)
        return fail("%s has no conformance suite", reference->path);
    TRY(network_open_backend(net, &alone));
    /* After a part that breaks the device, later ones could only tell of the damage. */
    for (int part = 0; suite->suite_part(part); part++)
        if (run_part(net, suite, part, parts) != RN_OK &&
            net->backend.ops.wait(&net->backend) != RN_OK)
            break;
    return RN_OK;
}

/* The result has "error", and "parts": for each part of the suite, what was wrong, or "". */
static json_t *run_conformance(void *request)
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

rn_status check_conformance(checker *self)
{
    config_request request = trial_config(self);
    const char *part;
    json_t *fault;
    outcome outcome;

    NEED(request.path);
    TRY(in_child(self->pool, run_conformance, &request, CONFORMANCE_SECONDS, &outcome));
    report(&self->failures, "it opens, and runs the conformance suite",
           outcome.result ? string_at(outcome.result, "error") : outcome.death);
    json_object_foreach(json_object_get(outcome.result, "parts"), part, fault) {
        char rule[128];

        snprintf(rule, sizeof rule, "it matches the reference in %s", part);
        report(&self->failures, rule, json_string_value(fault));
    }
    json_decref(outcome.result);
    return RN_OK;
}
