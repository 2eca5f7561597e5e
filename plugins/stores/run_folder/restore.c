/* Puts a run back as it was when a checkpoint was saved. */
#include "store.h"

#include "core/base/files.h"

#include <inttypes.h>

#define MAX_COUNT (INT64_C(1) << 53)

/* The checksum shows that the file is as it was written, but not that a run wrote it. */
rn_status read_progress(rn_store *self)
{
    const checkpoint *saved = &self->state->loaded;
    rn_progress *now = self->run.progress;
    const struct {
        const char *key;
        int64_t *value;
    } counters[] = {{"iter", &now->at.iter},    {"epoch", &now->at.pass},
                    {"batch", &now->at.index},  {"sample", &now->at.offset},
                    {"updates", &now->updates}, {"accumulated", &now->accumulated},
                    {"skipped", &now->skipped}};
    const json_t *factor = json_object_get(saved->facts, "rate_factor");

    for (size_t i = 0; i < COUNT(counters); i++) {
        const json_t *count = json_object_get(saved->facts, counters[i].key);

        *counters[i].value = json_integer_value(count);
        if (!json_is_integer(count) || *counters[i].value < 0 || *counters[i].value > MAX_COUNT)
            return fail("%s is damaged: its '%s' is no count", saved->file.path, counters[i].key);
    }
    now->seen_by_init = json_integer_value(json_object_get(saved->facts, "seen_by_init"));
    now->rate_factor = json_number_value(factor);
    if (!json_is_number(factor) || now->rate_factor < 0)
        return fail("%s is damaged: its 'rate_factor' is no factor", saved->file.path);
    return RN_OK;
}

static rn_status read_pending(rn_store *self, bool changed, rn_pending *pending)
{
    const json_t *facts = self->state->loaded.facts;
    const json_t *postponed = json_object_get(facts, "after_validation");
    const char *file;

    *pending = (rn_pending){.owes_validation = postponed};
    /* A hook's verdict stands until the user changes something that could alter it. */
    if (!changed && !self->state->validation_changed)
        pending->stop = json_string_value(json_object_get(facts, "stopped"));
    for (size_t i = 0; (file = json_string_value(json_array_get(postponed, i))); i++) {
        const size_t suffix =
            has_suffix(file, RN_CHECKPOINT_SUFFIX) ? strlen(RN_CHECKPOINT_SUFFIX) : 0;

        APPEND(self->pool, pending->saves, pool_copy(self->pool, file, strlen(file) - suffix));
        NEED(LAST(pending->saves));
    }
    return RN_OK;
}

static rn_status restore_tensor(rn_store *self, const char *name, const rn_tensor *view,
                                const rn_placement *placement)
{
    const rn_tensor *saved = safetensors_find(&self->state->loaded.file, name);

    if (!saved)
        return fail("%s lacks the tensor %s", self->state->loaded.file.path, name);
    TRY_IN(load_tensor(self, view, placement, saved), "%s", name);
    return RN_OK;
}

static rn_status restore_model(rn_store *self)
{
    pool *pool = &self->state->loaded.file.memory;
    named_views state = {0};

    EACH(weight, *self->run.weights) {
        const char *name = weight->public.name, *live = pool_format(pool, "live/%s", name);

        NEED(live);
        TRY(restore_tensor(self, safetensors_find(&self->state->loaded.file, live) ? live : name,
                           weight->public.value, &weight->tensor->placement));
        if (weight->stand_in.data)
            TRY(restore_tensor(self, name, &weight->stand_in, &weight->tensor->placement));
    }
    TRY(list_state(self, pool, true, &state));
    EACH(tensor, state)
        TRY(restore_tensor(self, tensor->name, &tensor->view, &tensor->placement));
    return RN_OK;
}

rn_status restore_hook(rn_store *self, const rn_stored_hook *hook)
{
    const json_t *hooks = json_object_get(self->state->loaded.facts, "hooks");
    const json_t *then = json_object_get(hooks, hook->handle->name);
    const char *type = json_string_value(json_array_get(then, 0));
    const char *prefix =
        pool_format(&self->state->loaded.file.memory, "hook/%s/", hook->handle->name);

    NEED(prefix);
    if (!type || !same(type, hook->calls->name))
        return RN_OK;
    restore_influence(self, hook);
    hook->handle->saved_version = MAX(0, json_integer_value(json_array_get(then, 1)));
    if (hook->handle->saved_version > hook->calls->state_version)
        return refuse("the state of hook '%s' was saved by a later version of it; upgrade the "
                      "plugin, or disable the hook",
                      hook->handle->name);
    EACH(kept, self->state->kept) {
        const rn_tensor *saved = safetensors_find(&self->state->loaded.file, kept->name);
        const rn_tensor whole = rn_whole_of(&kept->view, &kept->placement);

        if (!after_prefix(kept->name, prefix))
            continue;
        if (saved && same_shape(saved, &whole))
            TRY(restore_tensor(self, kept->name, &kept->view, &kept->placement));
        else
            tell(self->listener, RN_WARNING,
                 "%s starts afresh: the checkpoint has no such state, or of another size",
                 kept->name);
    }
    return RN_OK;
}

/* Under --resume-from, the copy gets the id of the run that it now belongs to. */
static rn_status make_copy(rn_store *self, const char *path)
{
    return same(id_of(&self->state->loaded).digits, self->state->folder.id.digits)
               ? copy_atomically(path, self->state->loaded.file.path)
               : checkpoint_rewrite(&self->state->loaded, self->state->folder.id,
                                    self->run.model->backend, path);
}

/* Equal headers hold equal checksums. */
static bool is_copy_of(const checkpoint *copy, const checkpoint *original)
{
    return json_equal(copy->file.header, original->file.header) ||
           (json_object_get(copy->facts, "measured_again") &&
            json_equal(json_object_get(copy->facts, "iter"),
                       json_object_get(original->facts, "iter")));
}

static rn_status finish_copy(rn_store *self, const char *name)
{
    const char *path;
    ownership owner;
    checkpoint copy;

    TRY(folder_path(self, self->pool, name, &path));
    TRY(owner_of_checkpoint(self, name, &owner));
    if (owner != NAME_OURS)
        return owner == NAME_FOREIGN ? RN_OK : make_copy(self, path);
    const rn_status status = checkpoint_open(&copy, path);
    const bool is_unfinished =
        status == RN_OK ? !is_copy_of(&copy, &self->state->loaded) : copy.is_damaged;

    checkpoint_close(&copy);
    return is_unfinished ? make_copy(self, path) : status;
}

/* The process may have died between the copies of one save. */
static rn_status finish_copies(rn_store *self)
{
    const json_t *names = json_object_get(self->state->loaded.facts, "files");
    const char *name;

    for (size_t i = 0; (name = json_string_value(json_array_get(names, i))); i++)
        if (!strchr(name, '/') && has_suffix(name, RN_CHECKPOINT_SUFFIX))
            TRY(finish_copy(self, name));
    return RN_OK;
}

rn_status restore(rn_store *self, rn_pending *pending)
{
    bool changed;

    self->state->is_resumed = true;
    tell(self->listener, RN_INFO, "resuming from %s at step %" PRId64 " of %" PRId64,
         self->state->loaded.file.path, self->run.progress->at.iter, self->run.info->iters);
    TRY(compare_with_checkpoint(self, true, &changed));
    report_plugin_changes(self);
    const uint64_t digest = stored_hash(&self->state->loaded, "digests", RN_VAL);

    self->state->validation_changed = digest && digest != self->run.source->splits[RN_VAL].digest;
    TRY(restore_model(self));
    EACH(hook, self->run.hooks)
        TRY(restore_hook(self, hook));
    TRY(read_pending(self, changed, pending));
    return self->host->agree(self->run.ranks, self->run.info->leads ? finish_copies(self) : RN_OK);
}
