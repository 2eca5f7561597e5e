#include "model_file.h"

#include "core/base/files.h"

#include <stdlib.h>

/* The run may have been trained on since it left its model, and may keep others' files. */
static bool stands_for_run(const char *path, const checkpoint *last)
{
    checkpoint file;
    const bool is_sound = checkpoint_peek(&file, path) == RN_OK;
    const bool stands = !is_sound || !is_resumable(last) ? is_taken(path)
                        : file.kind == FILE_MODEL
                            ? json_equal(json_object_get(file.facts, "run_ended_at"),
                                         json_object_get(last->facts, "iter"))
                            : is_resumable(&file) && same(id_of(&file).digits, id_of(last).digits);

    checkpoint_close(&file);
    return stands;
}

/* With the best checkpoint deleted, an earlier model still holds the run's record. */
static bool holds_record(const char *path, const checkpoint *last)
{
    checkpoint file;
    const bool is_chosen = checkpoint_peek(&file, path) == RN_OK &&
                           json_is_true(json_object_get(file.facts, "chosen"));
    const char *recipe = json_string_value(json_object_get(file.facts, "recipe"));
    const bool holds =
        is_chosen && recipe && strncmp(recipe, id_of(last).digits, RECIPE_DIGITS) == 0;

    checkpoint_close(&file);
    return holds;
}

rn_status find_model(pool *pool, const char *given, const char **path)
{
    *path = given;
    if (!is_folder(given) || is_repository(given))
        return RN_OK;
    const char *model = absolute_path(pool, given, RN_MODEL_FILE);
    const char *best = absolute_path(pool, given, "best" RN_CHECKPOINT_SUFFIX);
    const char *last = absolute_path(pool, given, RN_LAST_CHECKPOINT);
    checkpoint newest;

    NEED(model && best && last);
    (void)checkpoint_peek(&newest, last);
    *path = stands_for_run(model, &newest)  ? model
            : stands_for_run(best, &newest) ? best
            : holds_record(model, &newest)  ? model
                                            : last;
    checkpoint_close(&newest);
    return is_taken(*path)
               ? RN_OK
               : refuse("%s is not a run folder: it has no " RN_MODEL_FILE " or checkpoint", given);
}

bool changes_answers(const checkpoint *self, const char *hook)
{
    return json_lists(json_object_get(self->facts, "model_hooks"), hook);
}

bool is_model_hook(const checkpoint *self, const char *name)
{
    return changes_answers(self, name) ||
           json_lists(json_object_get(self->facts, "field_hooks"), name);
}

bool has_link(const checkpoint *self)
{
    return json_is_true(json_object_get(self->facts, "link"));
}

/* A resolved config has made every path absolute. */
static bool holds_path(const entry *entry)
{
    return entry->text[*entry->text == '"'] == '/';
}

static void write_section(const section *section, FILE *out)
{
    fprintf(out, "[%s]\n", section->name);
    EACH(entry, section->entries)
        fprintf(out, "%s = %s\n", entry->key, entry->text);
}

static void write_plugin(const section *section, FILE *out)
{
    fprintf(out, "[%s]\n", section->name);
    EACH(entry, section->entries)
        if (!same(entry->key, "enabled") || same(entry->text, "no"))
            fprintf(out, "%s = %s\n", entry->key, holds_path(entry) ? WITHHELD : entry->text);
}

static void write_definition(const checkpoint *self, const tree *config, bool tta, FILE *out)
{
    const section *model = find_section(config, "model");
    const entry *seed = find_entry(find_section(config, "run"), "seed");
    const entry *loss = find_entry(find_section(config, "train"), "loss");

    fprintf(out, "[run]\nseed = %s\n", seed ? seed->text : "0");
    fputs("[model]\n", out);
    if (model)
        EACH(entry, model->entries)
            if (position_in("type, origin", entry->key) >= 0 && *entry->text)
                fprintf(out, "%s = %s\n", entry->key, entry->text);
    if (has_link(self) && loss)
        fprintf(out, "[train]\nloss = %s\n", loss->text);
    EACH(section, *config) {
        const char *hook = after_prefix(section->name, "hook.");

        if (holds_layers(section->name))
            write_section(section, out);
        else if (hook ? is_model_hook(self, hook) || (tta && same(section->name, TTA_SECTION))
                      : has_link(self) && after_prefix(section->name, "loss."))
            write_plugin(section, out);
    }
}

rn_status preprocessing_as_keys(checkpoint *self, tree *keys)
{
    pool *pool = &self->file.memory;
    section data = {.name = "data"};
    const char *key;
    json_t *value;

    json_object_foreach(self->preprocessing, key, value) {
        char *dumped = json_dumps(value, JSON_ENCODE_ANY);
        const char *text = dumped ? pool_format(pool, "%s", dumped) : NULL;

        free(dumped);
        NEED(text);
        APPEND(pool, data.entries, (entry){.key = key, .text = text});
    }
    if (self->preprocessing)
        APPEND(pool, *keys, data);
    return RN_OK;
}

rn_status model_as_config(checkpoint *self, bool tta, const char **text)
{
    tree keys = {0};
    draft draft;

    if (!self->facts)
        return refuse(
            "%s holds weights alone, and not the layers; this takes a model or a "
            "checkpoint that runner wrote. With a config that has the layers, `runner "
            "test CONFIG --weights FILE` scores such a file, and model.init starts from it",
            self->file.path);
    TRY(preprocessing_as_keys(self, &keys));
    NEED(draft_open(&draft));
    EACH(section, keys)
        write_section(section, draft.out);
    write_definition(self, &self->config, tta, draft.out);
    NEED(*text = draft_close(&draft, &self->file.memory));
    return RN_OK;
}

static bool is_model_state(const checkpoint *self, const char *tensor_name)
{
    const char *rest = after_prefix(tensor_name, "hook/");
    char hook[MAX_SECTION_NAME + 1];

    if (!rest)
        return false;
    snprintf(hook, sizeof hook, "%.*s", (int)strcspn(rest, "/"), rest);
    return is_model_hook(self, hook);
}

/* PyTorch keeps a count of batches beside each running variance, and a strict load asks for it. */
static rn_status list_tensors(checkpoint *self, int64_t *batches, named_views *views)
{
    pool *pool = &self->file.memory;

    EACH(tensor, self->file.tensors) {
        const char *name = tensor->name;

        if (!rn_is_weight_name(name) && !is_model_state(self, name))
            continue;
        APPEND(pool, *views, (named_view){.name = name, .view = tensor->view, .any_value = true});
        if (!is_resumable(self) || !has_suffix(name, ".running_var"))
            continue;
        NEED(name = pool_format(pool, "%.*s.num_batches_tracked", (int)(strrchr(name, '.') - name),
                                name));
        APPEND(pool, *views,
               (named_view){.name = name, .view = rn_array(batches, RN_I64, 0, NULL)});
    }
    return RN_OK;
}

static rn_status put_in_place(checkpoint *self, const rn_named_tensor *tensor, named_views *views)
{
    const named_view fresh = {.name = tensor->name, .view = tensor->value};

    EACH(view, *views)
        if (same(view->name, fresh.name)) {
            *view = fresh;
            return RN_OK;
        }
    APPEND(&self->file.memory, *views, fresh);
    return RN_OK;
}

static json_t *facts_to_ship(const checkpoint *self, json_t *added)
{
    static const char *const keys[] = {"iter", "iters",     "epoch",       "scores",
                                       "data", "digests",   "model_hooks", "field_hooks",
                                       "link", "thresholds"};
    json_t *hooks = json_object(), *value;
    json_t *facts = json_pack("{si sb so}", "format", MODEL_VERSION, "averaged",
                              holds_average(self), "hooks", hooks);
    const char *name;

    for (size_t i = 0; i < COUNT(keys); i++)
        json_object_set(facts, keys[i], json_object_get(self->facts, keys[i]));
    json_object_foreach(json_object_get(self->facts, "hooks"), name, value)
        if (facts && is_model_hook(self, name))
            json_object_set(hooks, name, value);
    json_object_update(facts, added);
    return facts;
}

static void let_go_of(const void *file)
{
    safetensors_let_go(file);
}

rn_status write_model_file(checkpoint *self, model_request request, rn_backend *backend,
                           const char *path)
{
    int64_t batches = json_integer_value(json_object_get(self->facts, "iter"));
    named_views views = {0};
    const char *definition;
    draft draft;

    TRY(list_tensors(self, &batches, &views));
    EACH(view, views) {
        view->let_go = let_go_of;
        view->owner = &self->file;
    }
    for (int64_t i = 0; request.int8 && i < request.int8->tensor_count; i++)
        TRY(put_in_place(self, &request.int8->tensors[i], &views));
    NEED(draft_open(&draft));
    write_definition(self, request.config, true, draft.out);
    NEED(definition = draft_close(&draft, &self->file.memory));
    json_t *metadata = json_pack("{ss so so so so}", "format", "pt", "classes",
                                 as_metadata(json_incref(self->class_list), 0), "preprocessing",
                                 as_metadata(json_incref(request.preprocessing), 0), "runner.model",
                                 as_metadata(facts_to_ship(self, request.facts), JSON_COMPACT),
                                 "runner.definition", json_text(definition));

    NEED(metadata);
    const rn_status status = request.write ? request.write(request.context, path, views, metadata)
                                           : safetensors_write(path, backend, views, metadata);

    json_decref(metadata);
    return status;
}
