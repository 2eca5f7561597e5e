/* Puts a run back as it was when a checkpoint was saved. */
#include "core/run/run.h"

#include "core/base/files.h"

#include <inttypes.h>

#define MAX_COUNT (INT64_C(1) << 53)

/* The checksum shows that the file is as it was written, but not that a run wrote it. */
static rn_status read_progress(const checkpoint *saved, progress *now)
{
    const struct {
        const char *key;
        int64_t *value;
    } counters[] = {{"iter", &now->at.iter},    {"epoch", &now->at.pass},
                    {"batch", &now->at.index},  {"sample", &now->at.offset},
                    {"updates", &now->updates}, {"accumulated", &now->accumulated},
                    {"skipped", &now->skipped}};
    const json_t *factor = json_object_get(saved->progress, "rate_factor");

    for (size_t i = 0; i < COUNT(counters); i++) {
        const json_t *count = json_object_get(saved->progress, counters[i].key);

        *counters[i].value = json_integer_value(count);
        if (!json_is_integer(count) || *counters[i].value < 0 || *counters[i].value > MAX_COUNT)
            return fail("%s is damaged: its '%s' is no count", saved->file.path, counters[i].key);
    }
    now->seen_by_init = json_integer_value(json_object_get(saved->progress, "seen_by_init"));
    now->rate_factor = json_number_value(factor);
    if (!json_is_number(factor) || now->rate_factor < 0)
        return fail("%s is damaged: its 'rate_factor' is no factor", saved->file.path);
    return RN_OK;
}

static rn_status restore_progress(run *self)
{
    progress *now = &self->progress;

    TRY(read_progress(&self->loaded, now));
    self->epoch = self->info.epochs ? now->at.pass : 0;
    self->saved_iter = now->at.iter;
    /* A hook's plans can only be checked step by step, and end with the run. */
    if (self->timeline.planners.count && now->at.iter > self->info.iters)
        return refuse("cannot resume: %s is at step %" PRId64 ", past the end of a hook's plan",
                      self->loaded.file.path, now->at.iter);
    if (!is_on_timeline(&self->timeline, now->at, &now->work))
        return refuse("cannot resume: the steps before step %" PRId64 " of %s would now have other "
                      "batches, through scaling or a hook's plan",
                      now->at.iter, self->loaded.file.path);
    return RN_OK;
}

static rn_status restore_requests(run *self, bool changed)
{
    const json_t *postponed = json_object_get(self->loaded.progress, "after_validation");
    const char *stopped = json_string_value(json_object_get(self->loaded.progress, "stopped"));
    char name[NAME_MAX + 1];

    /* A hook's verdict stands until the user changes something that could alter it. */
    if (stopped && !changed && !self->validation_changed)
        snprintf(self->requests.stop, sizeof self->requests.stop, "%s", stopped);
    self->requests.validation = postponed != NULL;
    for (size_t i = 0; json_is_string(json_array_get(postponed, i)); i++) {
        snprintf(name, sizeof name, "%s", json_string_value(json_array_get(postponed, i)));
        if (has_suffix(name, CHECKPOINT_SUFFIX))
            *strrchr(name, '.') = '\0';
        TRY(request_save(self, name));
    }
    return RN_OK;
}

static rn_status restore_tensor(run *self, const char *name, const rn_tensor *view,
                                const rn_placement *placement)
{
    const rn_tensor *saved = safetensors_find(&self->loaded.file, name);

    if (!saved)
        return fail("%s lacks the tensor %s", self->loaded.file.path, name);
    TRY_IN(load_tensor(self, view, placement, saved), "%s", name);
    return RN_OK;
}

static rn_status restore_model(run *self)
{
    pool *pool = &self->loaded.file.memory;
    named_views state = {0};

    EACH(weight, self->weights) {
        const char *name = weight->shown.name, *live = pool_format(pool, "live/%s", name);

        NEED(live);
        TRY(restore_tensor(self, safetensors_find(&self->loaded.file, live) ? live : name,
                           weight->shown.value, &weight->tensor->placement));
        if (weight->stand_in.data)
            TRY(restore_tensor(self, name, &weight->stand_in, &weight->tensor->placement));
    }
    TRY(list_state(self, pool, &state));
    EACH(tensor, state)
        TRY(restore_tensor(self, tensor->name, &tensor->view, &tensor->placement));
    return RN_OK;
}

rn_status restore_hook(run *self, hook *hook)
{
    const json_t *hooks = json_object_get(self->loaded.facts, "hooks");
    const json_t *then = json_object_get(hooks, hook->handle.name);
    const char *type = json_string_value(json_array_get(then, 0));
    const char *prefix = pool_format(&self->loaded.file.memory, "hook/%s/", hook->handle.name);

    NEED(prefix);
    if (!type || !same(type, hook->calls->name))
        return RN_OK;
    restore_influence(self, hook);
    hook->handle.saved_version = MAX(0, json_integer_value(json_array_get(then, 1)));
    if (hook->handle.saved_version > hook->calls->state_version)
        return refuse("the state of hook '%s' was saved by a later version of it; upgrade the "
                      "plugin, or disable the hook",
                      hook->handle.name);
    EACH(kept, self->kept) {
        const rn_tensor *saved = safetensors_find(&self->loaded.file, kept->name);
        const rn_tensor whole = rn_whole_of(&kept->view, &kept->placement);

        if (!after_prefix(kept->name, prefix))
            continue;
        if (saved && same_shape(saved, &whole))
            TRY(restore_tensor(self, kept->name, &kept->view, &kept->placement));
        else
            tell(&self->config.listener, RN_WARNING,
                 "%s starts afresh: the checkpoint has no such state, or of another size",
                 kept->name);
    }
    return RN_OK;
}

/* Under --resume-from, the copy gets the id of the run that it now belongs to. */
static rn_status make_copy(run *self, const char *path)
{
    return same(id_of(&self->loaded).digits, self->folder.id.digits)
               ? copy_atomically(path, self->loaded.file.path)
               : checkpoint_rewrite(&self->loaded, self->folder.id, &self->network.backend, path);
}

/* Equal headers hold equal checksums. */
static bool is_copy_of(const checkpoint *copy, const checkpoint *source)
{
    return json_equal(copy->file.header, source->file.header) ||
           (json_object_get(copy->progress, "measured_again") &&
            json_equal(json_object_get(copy->progress, "iter"),
                       json_object_get(source->progress, "iter")));
}

static rn_status finish_copy(run *self, const char *name)
{
    const char *path;
    ownership owner;
    checkpoint copy;

    TRY(folder_path(self, &self->config.pool, name, &path));
    TRY(owner_of_checkpoint(self, name, &owner));
    if (owner != NAME_OURS)
        return owner == NAME_FOREIGN ? RN_OK : make_copy(self, path);
    const rn_status status = checkpoint_open(&copy, path);
    const bool is_unfinished =
        status == RN_OK ? !is_copy_of(&copy, &self->loaded) : copy.is_damaged;

    checkpoint_close(&copy);
    return is_unfinished ? make_copy(self, path) : status;
}

/* The process may have died between the copies of one save. */
static rn_status finish_copies(run *self)
{
    const json_t *names = json_object_get(self->loaded.progress, "files");
    const char *name;

    for (size_t i = 0; (name = json_string_value(json_array_get(names, i))); i++)
        if (!strchr(name, '/') && has_suffix(name, CHECKPOINT_SUFFIX))
            TRY(finish_copy(self, name));
    return RN_OK;
}

rn_status restore_checkpoint(run *self)
{
    bool changed;

    self->resumed = true;
    TRY(restore_progress(self));
    tell(&self->config.listener, RN_INFO, "resuming from %s at step %" PRId64 " of %" PRId64,
         self->loaded.file.path, self->progress.at.iter, self->info.iters);
    TRY(compare_with_checkpoint(self, true, &changed));
    report_plugin_changes(self);
    const uint64_t digest = stored_hash(&self->loaded, "digests", RN_VAL);

    self->validation_changed = digest && digest != self->source.splits[RN_VAL].digest;
    TRY(restore_model(self));
    EACH(hook, self->hooks.all)
        TRY(restore_hook(self, hook));
    TRY(restore_requests(self, changed));
    return agree(&self->ranks, self->info.leads ? finish_copies(self) : RN_OK);
}
