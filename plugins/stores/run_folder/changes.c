/* Compares a resumed run's config and data with those in its checkpoint. */
#include "store.h"

#include "core/base/files.h"

#define START_AFRESH "; to start a new run from these weights, use model.init and another run.dir"

static const char *text_or_unset(const entry *entry)
{
    return entry && *entry->text ? entry->text : "(unset)";
}

static rn_status compare_data(rn_store *self)
{
    for (int32_t phase = RN_TRAIN; phase <= RN_VAL; phase++)
        if (stored_hash(&self->state->loaded, "data", phase) !=
            self->run.source->splits[phase].fingerprint)
            return refuse("cannot resume: data.%s has other samples or classes than when %s was "
                          "saved" START_AFRESH,
                          phase == RN_TRAIN ? "train" : "val", self->state->loaded.file.path);
    return RN_OK;
}

/* Layers are compared by position, since their order is part of the model. */
static rn_status compare_part(const section *old, const section *now, const char *name)
{
    const size_t old_count = old ? old->entries.count : 0, now_count = now ? now->entries.count : 0;

    for (size_t i = 0; i < MAX(old_count, now_count); i++) {
        const entry *was = i < old_count ? &old->entries.items[i] : NULL;
        const entry *is = i < now_count ? &now->entries.items[i] : NULL;

        if (!was || !is || !same(was->key, is->key) || !same(was->text, is->text))
            return refuse("the model changed at %s.%s, from '%s' to '%s'", name,
                          is    ? is->key
                          : was ? was->key
                                : "",
                          text_or_unset(was), text_or_unset(is));
    }
    return RN_OK;
}

rn_status compare_layers(const rn_store *self)
{
    const tree *old = &self->state->loaded.config, *now = &self->state->recorded;

    EACH(part, *now)
        if (holds_layers(part->name))
            TRY(compare_part(find_section(old, part->name), part, part->name));
    EACH(part, *old)
        if (holds_layers(part->name) && !find_section(now, part->name))
            TRY(compare_part(part, NULL, part->name));
    return RN_OK;
}

/* Release 1.0 named a pack's module without its pack. */
static bool is_same_value(const entry *was, const entry *is)
{
    return same(was->text, is->text) || (position_in("type, backend", is->key) >= 0 &&
                                         same(was->text, last_component(is->text)));
}

static rn_status compare_section(rn_store *self, const section *now, bool report, bool *changed)
{
    const section *old = find_section(&self->state->loaded.config, now->name);

    if (holds_layers(now->name))
        return RN_OK;
    if (!old && report)
        tell(self->listener, RN_INFO, "changed: [%s] is new", now->name);
    *changed |= !old;
    EACH(is, now->entries) {
        const entry *was = find_entry(old, is->key);
        const rn_key_facts key = self->host->key_facts(self, now->name, is->key);

        /* A key that the checkpoint lacks is newer than it, and can only keep its former value. */
        if (!old || !key.exists || (was ? is_same_value(was, is) : key.is_as_before) ||
            (same(now->name, "run") && same(is->key, "dir")))
            continue;
        if (key.is_fixed)
            return refuse("cannot resume: %s.%s changed from %s to %s" START_AFRESH, now->name,
                          is->key, text_or_unset(was), text_or_unset(is));
        if (report)
            tell(self->listener, RN_INFO, "changed: %s.%s: %s -> %s", now->name, is->key,
                 text_or_unset(was), text_or_unset(is));
        *changed |= after_prefix(now->name, "hook.") || same(now->name, "train");
    }
    return RN_OK;
}

rn_status compare_with_checkpoint(rn_store *self, bool report, bool *changed)
{
    const json_int_t ranks =
        json_integer_value(json_object_get(self->state->loaded.facts, "ranks"));

    if (report && ranks && ranks != self->run.info->world_size)
        tell(self->listener, RN_INFO, "changed: ranks: %lld -> %d", ranks,
             self->run.info->world_size);
    *changed = false;
    if (compare_layers(self) != RN_OK)
        return refuse("cannot resume: %s" START_AFRESH, reason());
    EACH(section, self->state->recorded)
        TRY(compare_section(self, section, report, changed));
    EACH(old, self->state->loaded.config)
        if (!find_section(&self->state->recorded, old->name)) {
            if (report)
                tell(self->listener, RN_INFO, "changed: [%s] is gone", old->name);
            *changed = true;
        }
    const char *key = self->run.source->calls->changed_preprocessing(
        self->run.source, self->state->loaded.preprocessing);

    if (key)
        return refuse("cannot resume: the preprocessing's %s has changed" START_AFRESH, key);
    return compare_data(self);
}

/* The line about runner itself speaks for the plugins that came with it. */
void report_plugin_changes(const rn_store *self)
{
    json_t *versions = self->host->versions(self), *now;
    const json_t *old_runner = json_object_get(self->state->loaded.plugins, "runner");
    const char *name;

    json_object_foreach(versions, name, now) {
        const json_t *was = json_object_get(self->state->loaded.plugins, name);
        const bool came_with_runner = !same(name, "runner") && json_equal(was, old_runner) &&
                                      same(json_string_value(now), RN_PLUGIN_VERSION);

        if (json_is_string(was) && !json_equal(was, now) && !came_with_runner)
            tell(self->listener, RN_INFO, "changed: the version of %s: %s -> %s", name,
                 json_string_value(was), json_string_value(now));
    }
    json_decref(versions);
}
