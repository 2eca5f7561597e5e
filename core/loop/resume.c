/* Finds the newest sound checkpoint of a run, and puts the run back as it was then. */
#include "core/loop/run.h"

#include "core/base/files.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_COUNT (INT64_C(1) << 53)

typedef struct candidate {
    const char *path;
    int64_t iter;
} candidate;

static int newest_first(const void *a, const void *b)
{
    const candidate *one = a, *other = b;

    return one->iter == other->iter  ? strcmp(other->path, one->path)
           : one->iter < other->iter ? 1
                                     : -1;
}

/* Other weights may be kept in the folder too, under names that no save gave them: they get -1. */
static int64_t step_saved_as(const checkpoint *file, const char *name)
{
    const json_t *names = json_object_get(file->progress, "files");
    const char *given;

    for (size_t i = 0; (given = json_string_value(json_array_get(names, i))); i++)
        if (same(given, name))
            return MAX(0, json_integer_value(json_object_get(file->progress, "iter")));
    return -1;
}

static rn_status open_newest(run *self)
{
    pool *pool = &self->config.pool;
    VECTOR(candidate) found = {0};
    name_list names;

    TRY(list_folder(pool, self->info.dir, &names));
    EACH(name, names) {
        candidate file = {.iter = INT64_MAX}; /* one that cannot be read may have been the newest */

        if (!has_suffix(*name, CHECKPOINT_SUFFIX))
            continue;
        TRY(folder_path(self, pool, *name, &file.path));
        if (checkpoint_peek(&self->loaded, file.path) == RN_OK)
            file.iter = step_saved_as(&self->loaded, *name);
        checkpoint_close(&self->loaded);
        if (file.iter >= 0)
            APPEND(pool, found, file);
    }
    if (!found.count)
        return RN_OK;
    qsort(found.items, found.count, sizeof *found.items, newest_first);
    EACH(file, found) {
        const rn_status status = checkpoint_open(&self->loaded, file->path);

        if (status != RN_FAILED) /* a sound file of a later format must not be passed over */
            return status;
        tell(&self->config.listener, RN_WARNING, "%s; falling back to another checkpoint",
             reason());
        checkpoint_close(&self->loaded);
    }
    return fail("no checkpoint in %s is sound; remove them to start the run again", self->info.dir);
}

/* The leader chooses and checks the file, and the others take its word. */
static rn_status open_newest_together(run *self)
{
    TRY(agree(&self->ranks, self->info.leads ? open_newest(self) : RN_OK));
    const char *path = self->loaded.file.path;

    TRY(share_text(&self->ranks, &self->config.pool, &path));
    return agree(&self->ranks,
                 path && !self->info.leads ? checkpoint_peek(&self->loaded, path) : RN_OK);
}

rn_status find_resume_point(run *self)
{
    bool changed;

    if (self->job.resume)
        TRY(open_newest_together(self));
    if (!self->loaded.progress && self->job.resume_from) {
        TRY(checkpoint_open(&self->loaded, self->job.resume_from));
        if (!self->loaded.progress)
            return refuse("%s holds weights alone; use model.init", self->job.resume_from);
    }
    return self->loaded.progress ? compare_with_checkpoint(self, false, &changed) : RN_OK;
}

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
    if (stopped && !changed)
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

static rn_status restore_hook(run *self, hook *hook)
{
    const json_t *hooks = json_object_get(self->loaded.progress, "hooks");
    const json_t *then = json_object_get(hooks, hook->handle.name);
    const char *type = json_string_value(json_array_get(then, 0));
    const char *prefix = pool_format(&self->loaded.file.memory, "hook/%s/", hook->handle.name);

    NEED(prefix);
    if (!type || !same(type, hook->calls->name))
        return RN_OK;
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

/* Equal headers hold equal checksums. */
static bool is_sound_copy(const safetensors *copy, const safetensors *source)
{
    return json_equal(copy->header, source->header) && safetensors_verify(copy) == RN_OK;
}

/* The process may have died between the copies of one save. */
static rn_status finish_copies(run *self)
{
    const safetensors *source = &self->loaded.file;
    const json_t *names = json_object_get(self->loaded.progress, "files");
    const char *name, *path;

    for (size_t i = 0; (name = json_string_value(json_array_get(names, i))); i++) {
        safetensors copy;

        if (strchr(name, '/') || !has_suffix(name, CHECKPOINT_SUFFIX))
            continue;
        TRY(folder_path(self, &self->config.pool, name, &path));
        const bool is_there =
            safetensors_open(&copy, path) == RN_OK && is_sound_copy(&copy, source);

        safetensors_close(&copy);
        if (!is_there)
            TRY(copy_atomically(path, source->path));
    }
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
    TRY(restore_model(self));
    EACH(hook, self->hooks.all)
        TRY(restore_hook(self, hook));
    TRY(restore_requests(self, changed));
    return agree(&self->ranks, self->info.leads ? finish_copies(self) : RN_OK);
}
