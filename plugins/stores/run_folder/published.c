/* Where the store meets the importer: models that come from another library, or go back to it. */
#include "store.h"

#include "core/base/files.h"

#include <ctype.h>

static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];

    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && is_taken(path);
}

bool is_repository(const char *given)
{
    return after_prefix(given, RN_HUB_SCHEME) ||
           (holds(given, RN_REPOSITORY_CONFIG) && !holds(given, RN_CONFIG_FILE));
}

/* For a path that leads nowhere, and may have been meant as a repository's name. */
static void suggest_repository(const char *path)
{
    static const char *const signs[] = {"huggingface.co/", "hf.co/", "hf-hub:", "hf_hub:"};
    const char *slash = strchr(path, '/'), *name = NULL;

    for (size_t i = 0; i < COUNT(signs) && !name; i++)
        name = strstr(path, signs[i]) ? strstr(path, signs[i]) + strlen(signs[i]) : NULL;
    if (!name && slash && isalnum((uint8_t)*path) && !strchr(slash + 1, '/') &&
        !has_suffix(path, RN_CHECKPOINT_SUFFIX))
        name = path;
    if (name)
        explain_further("; if it is a published model, write " RN_HUB_SCHEME "%s", name);
}

rn_status open_model(rn_store *self, const char *path, checkpoint *file)
{
    const bool is_start = self->run.info && self->run.info->job == RN_JOB_TRAIN;
    const rn_importer_host *importer;

    if (!is_repository(path)) {
        const rn_status status = checkpoint_open(file, path);

        if (status != RN_OK && !is_taken(path))
            suggest_repository(path);
        TRY(status);
        if (!safetensors_metadata(&file->file, RN_NAMES_METADATA))
            return RN_OK;
        checkpoint_close(file);
    }
    TRY(self->host->open_importer(self, &importer));
    TRY(importer->calls->open(importer, path, is_start, &file->file));
    return checkpoint_read_metadata(file);
}

rn_status write_export(void *store, const char *path, named_views tensors, json_t *metadata)
{
    rn_store *self = store;
    const tree *config = &self->state->recorded;
    const entry *origin = find_entry(find_section(config, "model"), "origin");
    const rn_importer_host *importer;

    if (!origin || !*origin->text)
        return has_suffix(path, "/")
                   ? refuse("a folder is for a model that came from model.pretrained; give a name "
                            "that ends in " RN_CHECKPOINT_SUFFIX)
                   : safetensors_write(path, self->run.model->backend, tensors, metadata);
    char *text = pool_format(self->pool, "%s", origin->text);

    NEED(text);
    TRY(self->host->open_importer(self, &importer));
    return importer->calls->write(importer,
                                  &(rn_export_request){path, unquote(text), config, tensors,
                                                       metadata, self->run.model->backend});
}

/* ---- The config that a job goes on from ---- */

/* NULL if there is no such checkpoint. Whoever opens it in earnest will say why. */
static char *config_in(rn_store *self, const char *path)
{
    checkpoint file;
    const char *text = checkpoint_peek(&file, path) == RN_OK
                           ? safetensors_metadata(&file.file, "runner.config")
                           : NULL;
    char *copy = text ? pool_format(self->pool, "%s", text) : NULL;

    checkpoint_close(&file);
    forget_reason();
    return copy;
}

rn_status read_stored_config(void *store, const char *dir, tree *config)
{
    rn_store *self = store;
    const char *last = absolute_path(self->pool, dir, RN_LAST_CHECKPOINT);
    const char *recorded = absolute_path(self->pool, dir, RN_CONFIG_FILE);
    const bool resumes = self->job.resume && *dir;

    NEED(last && recorded);
    char *text = resumes ? config_in(self, last) : NULL;

    if (!text && resumes && is_taken(recorded))
        TRY(read_text(self->pool, recorded, MAX_CONFIG_BYTES, &text));
    if (!text && self->job.resume_from)
        text = config_in(self, self->job.resume_from);
    if (text)
        return self->host->parse_ini(self->pool, text, (origin){recorded, ".", 0}, config);
    *config = self->loaded.config;
    return RN_OK;
}
