#include "checkpoint.h"

#include <inttypes.h>
#include <stdlib.h>

#define INCOMPLETE "%s is damaged: its metadata is incomplete"

const rn_store_host *_Atomic store_host;
const rn_source_descriptor *_Atomic source_calls;

json_t *as_metadata(json_t *value, size_t flags)
{
    char *text = json_dumps(value, flags);
    json_t *string = json_string(text);

    free(text);
    json_decref(value);
    return string;
}

static json_t *parse_metadata(const checkpoint *self, const char *key)
{
    const char *text = safetensors_metadata(&self->file, key);

    return text ? json_loads(text, 0, NULL) : NULL;
}

/* A later runner may add keys. To pass over one would be to prepare the samples wrongly. */
static rn_status check_preprocessing(const checkpoint *self)
{
    const char *key;
    const json_t *value;

    json_object_foreach(self->preprocessing, key, value)
        if (!source_calls->knows_preprocessing(key))
            return refuse("%s needs the preprocessing '%s', which this runner lacks; upgrade it",
                          self->file.path, key);
    return RN_OK;
}

/* Exports give these two their plain names, for other programs to read. */
static rn_status read_inputs(checkpoint *self)
{
    const bool is_plain = self->kind != FILE_CHECKPOINT;
    name_list classes = {0};

    self->preprocessing = parse_metadata(self, is_plain ? "preprocessing" : "runner.preprocessing");
    self->class_list = parse_metadata(self, is_plain ? "classes" : "runner.classes");
    for (size_t i = 0; json_is_string(json_array_get(self->class_list, i)); i++)
        APPEND(&self->file.memory, classes, json_string_value(json_array_get(self->class_list, i)));
    self->classes = texts_of(classes);
    /* A published model may have no head. */
    if (!(classes.count ||
          (is_plain && json_is_array(self->class_list) && !json_array_size(self->class_list))) ||
        !json_is_object(self->preprocessing))
        return fail(INCOMPLETE, self->file.path);
    return check_preprocessing(self);
}

static rn_status read_config(checkpoint *self, const char *key)
{
    const char *config = safetensors_metadata(&self->file, key);
    pool *pool = &self->file.memory;

    if (!config || !json_is_object(self->facts))
        return fail(INCOMPLETE, self->file.path);
    char *text = pool_format(pool, "%s", config);

    NEED(text);
    self->plugins = parse_metadata(self, "runner.plugins");
    return store_host->parse_ini(pool, text, (origin){.place = self->file.path, .folder = "."},
                                 &self->config)
               ? RN_FAILED
               : RN_OK;
}

static rn_status read_checkpoint(checkpoint *self)
{
    const char *version = safetensors_metadata(&self->file, "runner.version");

    self->kind = FILE_CHECKPOINT;
    if (!version)
        return fail(INCOMPLETE, self->file.path);
    if (!same(version, CHECKPOINT_VERSION))
        return refuse("%s has checkpoint format %s, and this runner reads format %s; upgrade it",
                      self->file.path, version, CHECKPOINT_VERSION);
    self->facts = parse_metadata(self, "runner.progress");
    TRY(read_inputs(self));
    return read_config(self, "runner.config");
}

static rn_status read_model(checkpoint *self)
{
    self->facts = parse_metadata(self, "runner.model");
    self->kind = json_is_true(json_object_get(self->facts, "exported")) ? FILE_EXPORT : FILE_MODEL;
    const json_int_t version = json_integer_value(json_object_get(self->facts, "format"));

    if (version > MODEL_VERSION)
        return refuse("%s has model format %lld, and this runner reads format %d; upgrade it",
                      self->file.path, version, MODEL_VERSION);
    TRY(read_inputs(self));
    return read_config(self, "runner.definition");
}

rn_status checkpoint_read_metadata(checkpoint *self)
{
    const safetensors *file = &self->file;

    if (safetensors_metadata(file, "runner.version") || safetensors_metadata(file, "runner.config"))
        return read_checkpoint(self);
    if (safetensors_metadata(file, "runner.model"))
        return read_model(self);
    if (!safetensors_metadata(file, "runner.checksum") || !safetensors_metadata(file, "classes"))
        return RN_OK;
    self->kind = FILE_EXPORT;
    return read_inputs(self);
}

static rn_status open_file(checkpoint *self, const char *path, bool verifies)
{
    *self = (checkpoint){0};
    errno = 0;
    rn_status status = safetensors_open(&self->file, path);

    if (status == RN_OK && verifies)
        status = safetensors_verify(&self->file);
    if (status == RN_OK)
        status = checkpoint_read_metadata(self);
    /* A parser that runs out of memory reports bad text, so errno is the witness. */
    if (status == RN_FAILED && errno == ENOMEM)
        return fail_errno("read", path);
    self->is_damaged = status == RN_FAILED && !self->file.is_unreadable;
    return status;
}

rn_status checkpoint_peek(checkpoint *self, const char *path)
{
    return open_file(self, path, false);
}

rn_status checkpoint_open(checkpoint *self, const char *path)
{
    return open_file(self, path, true);
}

void checkpoint_close(checkpoint *self)
{
    json_decref(self->facts);
    json_decref(self->preprocessing);
    json_decref(self->class_list);
    json_decref(self->plugins);
    safetensors_close(&self->file);
    *self = (checkpoint){0};
}

bool holds_average(const checkpoint *self)
{
    EACH(tensor, self->file.tensors)
        if (after_prefix(tensor->name, "live/"))
            return true;
    return json_is_true(json_object_get(self->facts, "averaged"));
}

json_t *hashes_as_json(uint64_t train, uint64_t val)
{
    return json_pack("[oo]", json_sprintf("%016" PRIx64, train), json_sprintf("%016" PRIx64, val));
}

uint64_t stored_hash(const checkpoint *self, const char *fact, int32_t phase)
{
    const json_t *hashes = json_object_get(self->facts, fact);
    const char *digits = json_string_value(json_array_get(hashes, (size_t)phase));

    return digits ? strtoull(digits, NULL, 16) : 0;
}

rn_stored_data data_of(const checkpoint *self)
{
    const entry *seed = find_entry(find_section(&self->config, "run"), "seed");
    const json_t *scores = json_object_get(self->facts, "scores");
    rn_stored_data data = {.path = self->file.path,
                           .classes = self->classes,
                           .preprocessing = self->preprocessing,
                           .seed = seed ? seed->text : NULL,
                           .validated = json_integer_value(json_object_get(scores, "samples"))};

    for (int32_t split = RN_TRAIN; split <= RN_VAL; split++) {
        data.fingerprints[split] = stored_hash(self, "data", split);
        data.digests[split] = stored_hash(self, "digests", split);
    }
    return data;
}

run_id id_from(uint64_t hash)
{
    run_id id;

    snprintf(id.digits, sizeof id.digits, "%016" PRIx64, hash);
    return id;
}

/* Release 1.0 wrote no id, and then the data is the best sign of which run it was. */
run_id id_of(const checkpoint *file)
{
    const char *written = safetensors_metadata(&file->file, "runner.run");
    run_id id = id_from(stored_hash(file, "data", RN_TRAIN));

    if (written)
        snprintf(id.digits, sizeof id.digits, "%s", written);
    return id;
}

bool was_saved_as(const checkpoint *file, const char *name)
{
    return is_resumable(file) && json_lists(json_object_get(file->facts, "files"), name);
}

rn_status checkpoint_rewrite(checkpoint *self, run_id id, rn_backend *backend, const char *path)
{
    named_views tensors = {0};

    EACH(tensor, self->file.tensors)
        APPEND(&self->file.memory, tensors,
               (named_view){.name = tensor->name, .view = tensor->view, .any_value = true});
    json_t *metadata = json_copy(json_object_get(self->file.header, "__metadata__"));
    json_t *changed = json_pack("{ss so}", "runner.run", id.digits, "runner.progress",
                                as_metadata(json_incref(self->facts), JSON_COMPACT));

    json_object_del(metadata, "runner.checksum");
    const rn_status status = json_object_update_new(metadata, changed) == 0
                                 ? safetensors_write(path, backend, tensors, metadata)
                                 : fail("out of memory");

    json_decref(metadata);
    return status;
}
