/* Has the source try a reader, and watches what that does to the process. */
#include "core/cli/plugin/plugin.h"

static rn_status try_with_source(const reader_trial *trial, json_t *result)
{
    static config config; /* these last as long as the child process */
    static rn_source source;

    TRY(config_load(&config, &trial->config));
    source = source_of(&config);
    return source.calls->try_reader(&source, &trial->task, result);
}

json_t *run_reader_trial(void *trial)
{
    static surroundings before, after;
    json_t *result = json_pack("{s{}}", "points");

    look_around(&before);
    if (try_with_source(trial, result) != RN_OK)
        json_object_set_new(result, "error", json_text(reason()));
    look_around(&after);
    before.threads = SIZE_MAX; /* a reader has no `destroy` in which to join them */
    json_object_set_new(result, "rule", json_string(broken_rule(&before, &after)));
    return result;
}
