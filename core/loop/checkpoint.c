#include "core/loop/checkpoint.h"

#include "core/config/decoding_settings.h"

#include <stdlib.h>

json_t *as_note(json_t *value, size_t flags)
{
    char *text = json_dumps(value, flags);
    json_t *note = json_string(text);

    free(text);
    json_decref(value);
    return note;
}

static json_t *json_note(const checkpoint *self, const char *key)
{
    const char *text = safetensors_note(&self->file, key);

    return text ? json_loads(text, 0, NULL) : NULL;
}

static bool is_decoding_key(const char *key)
{
    const rn_option *option = decoding_options;

    while (option->name && !same(option->name, key))
        option++;
    return option->name;
}

/* A later runner may add keys. To pass over one would be to prepare the pictures wrongly. */
static rn_status check_preprocessing(const checkpoint *self)
{
    static const char known[] = "size, channels, resize, interpolation, crop_ratio, mean, std, "
                                "frames, sampling, frame_interval, fps, repeat_last, flow";
    const char *key;
    const json_t *value;

    json_object_foreach(self->preprocessing, key, value)
        if (position_in(known, key) < 0 && !is_decoding_key(key))
            return refuse("%s needs the preprocessing '%s', which this runner lacks; upgrade it",
                          self->file.path, key);
    return RN_OK;
}

static rn_status read_notes(checkpoint *self)
{
    const char *path = self->file.path, *config = safetensors_note(&self->file, "runner.config");
    const char *version = safetensors_note(&self->file, "runner.version");
    pool *pool = &self->file.memory;
    name_list classes = {0};

    if (!version && !config)
        return RN_OK;
    if (version && !same(version, CHECKPOINT_VERSION))
        return refuse("%s has checkpoint format %s, and this runner reads format %s; upgrade it",
                      path, version, CHECKPOINT_VERSION);
    self->progress = json_note(self, "runner.progress");
    self->preprocessing = json_note(self, "runner.preprocessing");
    self->class_list = json_note(self, "runner.classes");
    for (size_t i = 0; json_is_string(json_array_get(self->class_list, i)); i++)
        APPEND(pool, classes, json_string_value(json_array_get(self->class_list, i)));
    self->classes = texts_of(classes);
    if (!version || !config || !classes.count || !json_is_object(self->progress) ||
        !json_is_object(self->preprocessing))
        return fail("%s is damaged: its metadata is incomplete", path);
    TRY(check_preprocessing(self));
    char *text = pool_format(pool, "%s", config);

    NEED(text);
    return parse_ini(pool, text, (origin){path, ".", 0}, &self->config) ? RN_FAILED : RN_OK;
}

rn_status checkpoint_peek(checkpoint *self, const char *path)
{
    *self = (checkpoint){0};
    TRY(safetensors_open(&self->file, path));
    return read_notes(self);
}

rn_status checkpoint_open(checkpoint *self, const char *path)
{
    *self = (checkpoint){0};
    TRY(safetensors_open(&self->file, path));
    TRY(safetensors_verify(&self->file));
    return read_notes(self);
}

void checkpoint_close(checkpoint *self)
{
    json_decref(self->progress);
    json_decref(self->preprocessing);
    json_decref(self->class_list);
    safetensors_close(&self->file);
    *self = (checkpoint){0};
}

static void write_config(const checkpoint *self, const char *hook_section, FILE *out)
{
    const entry *type = find_entry(find_section(&self->config, "model"), "type");
    const char *key;
    json_t *value;

    fprintf(out, "[model]\ntype = %s\n[data]\n", type ? type->text : "");
    json_object_foreach(self->preprocessing, key, value) {
        fprintf(out, "%s = ", key);
        json_dumpf(value, out, JSON_ENCODE_ANY);
        fputc('\n', out);
    }
    EACH(section, self->config) {
        const bool is_model = after_prefix(section->name, "model.");

        if (!is_model && !(hook_section && same(section->name, hook_section)))
            continue;
        fprintf(out, "[%s]\n", section->name);
        EACH(entry, section->entries)
            if (is_model || !same(entry->key, "type"))
                fprintf(out, "%s = %s\n", entry->key, entry->text);
    }
}

rn_status checkpoint_as_config(checkpoint *self, const char *hook_section, const char **text)
{
    draft draft;

    if (!self->progress)
        return refuse("%s holds weights alone; this takes a checkpoint from `runner train`",
                      self->file.path);
    NEED(draft_open(&draft));
    write_config(self, hook_section, draft.out);
    NEED(*text = draft_close(&draft, &self->file.memory));
    return RN_OK;
}
