/* Hooks that change the model's answers, by replacing a layer's input or output or by writing to
 * the batch, are part of the model. The core watches for them; files record them. */
#include "store.h"

#include "core/base/files.h"

static bool is_part_of_model(json_int_t influence)
{
    return influence == RN_CHANGES_TRAINING || influence == RN_CHANGES_ANSWERS;
}

typedef struct sighting {
    char hook[MAX_SECTION_NAME + 1];
    int32_t influence;
} sighting;

/* Each stage of a pipeline has watched its own layers. */
static rn_status gather_influences(rn_store *self, pool *scratch, json_t *by_hook)
{
    sighting *own = NEW(scratch, self->run.hooks.count, sighting), *next = own;
    bytes all;

    NEED(own);
    EACH(hook, self->run.hooks)
        if (*hook->influence != RN_CHANGES_NOTHING) {
            snprintf(next->hook, sizeof next->hook, "%s", hook->handle->name);
            next++->influence = *hook->influence;
        }
    TRY(self->host->gather(&self->run.layout->world, scratch, own,
                           (size_t)(next - own) * sizeof *own, &all));
    for (const sighting *seen = (void *)all.data; (char *)seen < all.data + all.size; seen++)
        if (seen->influence > json_integer_value(json_object_get(by_hook, seen->hook)))
            NEED(json_object_set_new(by_hook, seen->hook, json_integer(seen->influence)) == 0);
    return RN_OK;
}

rn_status record_influences(rn_store *self, pool *scratch, json_t *facts)
{
    const char *name;
    json_t *influence;

    NEED(json_object_update_new(
             facts, json_pack("{s{} s[] s[]}", "influences", "model_hooks", "field_hooks")) == 0);
    json_t *by_hook = json_object_get(facts, "influences");

    TRY(gather_influences(self, scratch, by_hook));
    EACH(hook, self->run.hooks)
        if (*hook->adds_fields)
            NEED(json_array_append_new(json_object_get(facts, "field_hooks"),
                                       json_string(hook->handle->name)) == 0);
    json_object_foreach(by_hook, name, influence)
        if (is_part_of_model(json_integer_value(influence)))
            NEED(json_array_append_new(json_object_get(facts, "model_hooks"), json_string(name)) ==
                 0);
    return RN_OK;
}

void restore_influence(rn_store *self, const rn_stored_hook *hook)
{
    const json_t *all = json_object_get(self->state->loaded.facts, "influences");
    const json_int_t then = json_integer_value(json_object_get(all, hook->handle->name));

    *hook->influence = MAX(*hook->influence, (int32_t)MIN(MAX(0, then), RN_CHANGES_ANSWERS));
}

static rn_status check_nothing_withheld(const rn_store *self, const section *section)
{
    EACH(entry, section->entries)
        if (same(entry->text, WITHHELD))
            return refuse("%s needs %s.%s, and a model holds no paths: give it as an override",
                          self->state->loaded.file.path, section->name, entry->key);
    return RN_OK;
}

static rn_status check_model_hooks(rn_store *self, const tree *written)
{
    EACH(stored, self->state->loaded.config) {
        const char *name = after_prefix(stored->name, "hook.");
        const section *now = find_section(written, stored->name);

        if (name && !now && changes_answers(&self->state->loaded, name))
            return refuse("[%s] is part of the model in %s, and the config lacks it; add it, or "
                          "do without it by %s.enabled=no",
                          stored->name, self->state->loaded.file.path, stored->name);
    }
    EACH(resolved, self->state->recorded) {
        const entry *enabled = find_entry(resolved, "enabled");

        if (after_prefix(resolved->name, "hook.") && enabled && !same(enabled->text, "no"))
            TRY(check_nothing_withheld(self, find_section(written, resolved->name)));
    }
    return RN_OK;
}

static const char *loss_in(const tree *config)
{
    const entry *loss = find_entry(find_section(config, "train"), "loss");

    return loss ? last_component(loss->text) : "";
}

static rn_status check_link(const rn_store *self)
{
    const checkpoint *loaded = &self->state->loaded;
    const char *then = loss_in(&loaded->config), *now = loss_in(&self->state->recorded);

    if ((has_link(loaded) || self->run.has_link) && !same(then, now))
        return refuse("the scores of %s are not those of the config's loss; set train.loss=%s",
                      loaded->file.path, then);
    return RN_OK;
}

rn_status check_config_fits(rn_store *self, const tree *written)
{
    const bool is_test = self->run.info->job == RN_JOB_TEST && self->state->loaded.facts;

    if (is_test && !self->loaded.data.classes.count)
        return refuse("%s has no head to score; train one with model.pretrained",
                      self->loaded.path);
    if (is_test)
        TRY_IN(compare_layers(self), "the config does not fit %s", self->loaded.path);
    if (self->state->loaded.facts)
        TRY(check_link(self));
    return check_model_hooks(self, written);
}

/* When a run measures a checkpoint of release 1.0, any of its hooks may turn out to be one. */
rn_status restore_model_hooks(rn_store *self, bool may_be_unknown)
{
    const bool are_unknown =
        may_be_unknown && !json_object_get(self->state->loaded.facts, "model_hooks");

    EACH(hook, self->run.hooks)
        if (are_unknown || is_model_hook(&self->state->loaded, hook->handle->name))
            TRY(restore_hook(self, hook));
    return RN_OK;
}
