/* Hooks that change the model's answers, by replacing a layer's input or output or by writing to
 * the batch, are part of the model. They are found by watching, and loaded wherever it is used. */
#include "core/run/run.h"

#include <xxhash.h>

static bool is_part_of_model(json_int_t influence)
{
    return influence == CHANGES_TRAINING || influence == CHANGES_ANSWERS;
}

void note_influence(hook *hook, bool is_training)
{
    hook->influence = MAX(hook->influence, is_training ? CHANGES_TRAINING : CHANGES_ANSWERS);
}

void note_validation(run *self)
{
    EACH(hook, self->hooks.all)
        if (hook->influence == CHANGES_TRAINING)
            hook->influence = CHANGES_TRAINING_ONLY;
}

rn_status fire_watching_batch(step *step, point point)
{
    hook_table *hooks = &step->run->hooks;
    const rn_tensor *input = &step->batch.input;
    uint64_t before = XXH3_64bits(input->data, tensor_bytes(input));

    show_progress(step);
    for (size_t i = 0; i < hooks->at[point].count; i++) {
        TRY(hooks_fire_some(hooks, point, &step->shown, i, 1));
        const uint64_t after = XXH3_64bits(input->data, tensor_bytes(input));

        if (after != before)
            note_influence(hooks->at[point].items[i].hook, false);
        before = after;
    }
    return RN_OK;
}

typedef struct sighting {
    char hook[MAX_SECTION_NAME + 1];
    int32_t influence;
} sighting;

/* Each stage of a pipeline has watched its own layers. */
static rn_status gather_influences(run *self, pool *scratch, json_t *by_hook)
{
    sighting *own = NEW(scratch, self->hooks.all.count, sighting), *next = own;
    bytes all;

    NEED(own);
    EACH(hook, self->hooks.all)
        if (hook->influence != CHANGES_NOTHING) {
            snprintf(next->hook, sizeof next->hook, "%s", hook->handle.name);
            next++->influence = hook->influence;
        }
    TRY(gather(&self->ranks.layout.world, scratch, own, (size_t)(next - own) * sizeof *own, &all));
    for (const sighting *seen = (void *)all.data; (char *)seen < all.data + all.size; seen++)
        if (seen->influence > json_integer_value(json_object_get(by_hook, seen->hook)))
            NEED(json_object_set_new(by_hook, seen->hook, json_integer(seen->influence)) == 0);
    return RN_OK;
}

rn_status record_influences(run *self, pool *scratch, json_t *progress)
{
    const char *name;
    json_t *influence;

    NEED(json_object_update_new(progress, json_pack("{s{} s[]}", "influences", "model_hooks")) ==
         0);
    json_t *by_hook = json_object_get(progress, "influences");

    TRY(gather_influences(self, scratch, by_hook));
    json_object_foreach(by_hook, name, influence)
        if (is_part_of_model(json_integer_value(influence)))
            NEED(json_array_append_new(json_object_get(progress, "model_hooks"),
                                       json_string(name)) == 0);
    return RN_OK;
}

void restore_influence(run *self, hook *hook)
{
    const json_t *all = json_object_get(self->loaded.progress, "influences");
    const json_int_t then = json_integer_value(json_object_get(all, hook->handle.name));

    hook->influence = MAX(hook->influence, (int32_t)MIN(MAX(0, then), CHANGES_ANSWERS));
}

static rn_status check_nothing_withheld(const run *self, const section *section)
{
    EACH(entry, section->entries)
        if (same(entry->text, WITHHELD))
            return refuse("%s needs %s.%s, and a model holds no paths: give it as an override",
                          self->loaded.file.path, section->name, entry->key);
    return RN_OK;
}

rn_status check_model_hooks(run *self)
{
    EACH(stored, self->loaded.config) {
        const char *name = after_prefix(stored->name, "hook.");
        const section *now = find_section(&self->config.written, stored->name);

        if (name && !now && is_model_hook(&self->loaded, name))
            return refuse("[%s] is part of the model in %s, and the config lacks it; add it, or "
                          "do without it by %s.enabled=no",
                          stored->name, self->loaded.file.path, stored->name);
    }
    EACH(hook, self->config.hooks)
        TRY(check_nothing_withheld(self, find_section(&self->config.written, (*hook)->section)));
    return RN_OK;
}

/* When a run measures a checkpoint of release 1.0, any of its hooks may turn out to be one. */
rn_status restore_model_hooks(run *self)
{
    const bool are_unknown =
        self->job.parent && !json_object_get(self->loaded.facts, "model_hooks");

    EACH(hook, self->hooks.all)
        if (are_unknown || is_model_hook(&self->loaded, hook->handle.name))
            TRY(restore_hook(self, hook));
    return RN_OK;
}
