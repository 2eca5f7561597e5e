/* A job's config: the user's, or a model's own, with the values that a stored run was made with. */
#include "core/run/run.h"

#include "core/base/files.h"
#include "core/config/former.h"
#include "core/modules/bundled.h"

static void write_data_keys(const run *self, const rn_source_descriptor *source, FILE *out)
{
    const section *data = find_section(&self->of_run_folder, "data");

    fputs("[data]\n", out);
    if (data)
        EACH(entry, data->entries)
            if (self->job.has_own_data ? source->finds_training_samples(entry->key, entry->text)
                                       : !json_object_get(self->loaded.preprocessing, entry->key))
                fprintf(out, "%s = %s\n", entry->key, entry->text);
}

/* A run folder knows its data. Its hooks may have changed since the model was saved, and the rest
 * of its config could name folders to load code from, so nothing else is taken. */
static rn_status add_data_of_run(run *self, const char *folder, const char **text)
{
    pool *pool = &self->config.pool;
    const char *path = absolute_path(pool, folder, CONFIG_FILE);
    const rn_source_descriptor *source;
    char *content;
    draft draft;

    NEED(path);
    if (!is_taken(path))
        return RN_OK;
    TRY(load_bundled(RN_KIND_SOURCE, SOURCE_PLUGIN, (const void **)&source));
    TRY(read_text(pool, path, MAX_CONFIG_BYTES, &content));
    TRY(parse_ini(pool, content, (origin){.place = path, .folder = "."}, &self->of_run_folder));
    NEED(draft_open(&draft));
    fputs(*text, draft.out);
    write_data_keys(self, source, draft.out);
    NEED(*text = draft_close(&draft, pool));
    return RN_OK;
}

static rn_status load_models_config(run *self, const char *given, config_request request)
{
    request.path = self->job.weights;
    TRY(model_as_config(&self->loaded, self->job.tta, &request.text));
    if (self->job.kind == RN_JOB_TEST && is_folder(given))
        TRY(add_data_of_run(self, given, &request.text));
    const rn_status status = config_load(&self->config, &request);

    if (status != RN_OK && after_prefix(reason(), request.path) &&
        strstr(reason(), "no hook named"))
        explain_further(". The hook is part of the model: install it, give its folder to "
                        "--plugin-dir, or name it by hook.NAME.type");
    return status;
}

rn_status load_job_config(run *self)
{
    config_request request = self->job.config;
    const char *given = self->job.weights;

    request.listener = (listener){hear, self};
    if (given) {
        TRY(find_model(&self->config.pool, given, &self->job.weights));
        TRY(checkpoint_open(&self->loaded, self->job.weights));
    }
    if (given && !request.path)
        return load_models_config(self, given, request);
    TRY(config_load(&self->config, &request));
    return follow_moved_run(self);
}

/* Without the config that it was made with, a model can only speak for its pixels. */
static rn_status keep_stored_decoding(run *self, const rn_option *kept)
{
    pool *pool = &self->config.pool;
    section data = {.name = "data"};
    const char *key;
    json_t *value;

    json_object_foreach(self->loaded.preprocessing, key, value) {
        char text[256] = "";

        json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY);
        APPEND(pool, data.entries, (entry){.key = key, .text = pool_format(pool, "%s", text)});
        NEED(LAST(data.entries).text);
    }
    return keep_former_values(&self->config, &(tree){&data, 1, 1}, kept);
}

rn_status keep_stored_values(run *self)
{
    const rn_source_descriptor *source = self->config.source.descriptor;

    if (self->loaded.progress && self->job.config.path)
        return keep_former_values(&self->config, &self->loaded.config, NULL);
    TRY(keep_former_values(&self->config, &self->of_run_folder, source->kept_by_run_folder));
    return self->loaded.preprocessing ? keep_stored_decoding(self, source->kept_by_model) : RN_OK;
}
