/* The file that a job starts from, and the config that comes of it. */
#include "store.h"

#include "core/base/files.h"

#include <unistd.h>

rn_status open_store(rn_store *self)
{
    const rn_source_descriptor *source;

    share_reasons(self->host->reason_buffer);
    self->state->folder.lock = -1;
    TRY(self->host->find_source(&source));
    if (self->services)
        serve_hooks(self->services);
    store_host = self->host;
    source_calls = source;
    NEED(self->state->folder.records = json_object());
    return RN_OK;
}

void close_store(rn_store *self)
{
    unload(self);
    if (self->state->folder.lock >= 0)
        close(self->state->folder.lock);
    json_decref(self->state->folder.records);
    json_decref(self->shipped);
}

rn_status present_loaded(rn_store *self)
{
    checkpoint *file = &self->state->loaded;

    self->loaded = (rn_loaded_file){.path = file->file.path,
                                    .is_checkpoint = is_resumable(file),
                                    .is_int8 = json_object_get(file->facts, "int8"),
                                    .tensors = file->file.tensors,
                                    .data = data_of(file),
                                    .thresholds = json_object_get(file->facts, "thresholds"),
                                    .config = file->config};
    return preprocessing_as_keys(file, &self->loaded.preprocessing);
}

rn_status load_file(rn_store *self, const char *given)
{
    const char *path;

    TRY(find_model(self->pool, given, &path));
    TRY(open_model(self, path, &self->state->loaded));
    return present_loaded(self);
}

void unload(rn_store *self)
{
    checkpoint_close(&self->state->loaded);
    self->loaded = (rn_loaded_file){0};
}

rn_status loaded_as_config(rn_store *self, bool tta, const char **text)
{
    return model_as_config(&self->state->loaded, tta, text);
}

/* Of the plugins that a key of [data] names; 0 if it names none. */
static uint32_t kind_named_by(const char *name)
{
    for (const rn_plugin_key *key = source_calls->joining.plugin_keys; key->section; key++)
        if (same(key->key, name))
            return key->kind;
    return 0;
}

/* A test augments nothing, and so must not need those modules. */
static bool is_for_test(const rn_store *self, const entry *entry)
{
    return kind_named_by(entry->key) != RN_KIND_AUGMENT &&
           !json_object_get(self->loaded.data.preprocessing, entry->key);
}

static void write_dataset_options(const rn_store *self, FILE *out)
{
    EACH(section, self->loaded.run_folder_config)
        if (after_prefix(section->name, "dataset.")) {
            fprintf(out, "[%s]\n", section->name);
            EACH(entry, section->entries)
                fprintf(out, "%s = %s\n", entry->key, entry->text);
        }
}

static void write_data_keys(const rn_store *self, bool has_own_data, FILE *out)
{
    const section *data = find_section(&self->loaded.run_folder_config, "data");

    fputs("[data]\n", out);
    if (data)
        EACH(entry, data->entries)
            if (has_own_data ? source_calls->finds_training_samples(entry->key, entry->text)
                             : is_for_test(self, entry))
                fprintf(out, "%s = %s\n", entry->key, entry->text);
}

/* A run folder knows its data. Its hooks may have changed since the model was saved, and the rest
 * of its config could name folders to load code from, so nothing else is taken. */
rn_status add_data_of_run(rn_store *self, const char *folder, bool has_own_data, const char **text)
{
    const char *path = absolute_path(self->pool, folder, RN_CONFIG_FILE);
    char *content;
    draft draft;

    NEED(path);
    if (!is_taken(path))
        return RN_OK;
    TRY(read_text(self->pool, path, MAX_CONFIG_BYTES, &content));
    TRY(self->host->parse_ini(self->pool, content, (origin){.place = path, .folder = "."},
                              &self->loaded.run_folder_config));
    NEED(draft_open(&draft));
    fputs(*text, draft.out);
    write_data_keys(self, has_own_data, draft.out);
    if (!has_own_data)
        write_dataset_options(self, draft.out);
    NEED(*text = draft_close(&draft, self->pool));
    return RN_OK;
}

rn_status take_config(rn_store *self, const char *resolved)
{
    json_t *as_saved = json_text(self->resolved = resolved);
    char *text = as_saved ? pool_format(self->pool, "%s", json_string_value(as_saved)) : NULL;

    json_decref(as_saved);
    NEED(text);
    if (strlen(text) > MAX_CONFIG_BYTES / 2)
        return refuse("the resolved config is larger than the limit of 0.5 MiB");
    return self->host->parse_ini(self->pool, text, (origin){"the resolved config", ".", 0},
                                 &self->state->recorded);
}
