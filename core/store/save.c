/* Writes checkpoints. */
#include "core/run/run.h"

#include "core/base/files.h"
#include "core/base/machine.h"

static rn_status add_view(pool *pool, named_views *views, const char *prefix,
                          const rn_named_tensor *of, const rn_tensor *view)
{
    APPEND(pool, *views,
           (named_view){.name = pool_format(pool, "%s%s", prefix, of->name),
                        .view = *view,
                        .placement = of->placement});
    NEED(LAST(*views).name);
    return RN_OK;
}

/* The optimizer's state, and the gradient so far if an update is still to come. */
rn_status list_state(run *self, pool *pool, named_views *views)
{
    network *network = &self->network;
    const rn_named_tensor *tensor;

    for (int64_t i = 0; (tensor = network->calls->tensor(&network->model, i)); i++)
        if (tensor->role == RN_OPTIMIZER_STATE)
            TRY(add_view(pool, views, "optimizer/", tensor, &tensor->value));
        else if (tensor->gradient.data && self->progress.accumulated)
            TRY(add_view(pool, views, "gradient/", tensor, &tensor->gradient));
    return RN_OK;
}

static rn_status list_tensors(run *self, pool *pool, named_views *views)
{
    EACH(weight, self->weights) {
        const rn_named_tensor *of = weight->tensor;

        if (weight->stand_in.data)
            TRY(add_view(pool, views, "", of, &weight->stand_in));
        TRY(add_view(pool, views, weight->stand_in.data ? "live/" : "", of, weight->shown.value));
    }
    EACH(kept, self->kept)
        APPEND(pool, *views, *kept);
    return list_state(self, pool, views);
}

static json_t *progress_as_json(run *self)
{
    const progress *now = &self->progress;
    const requests *requests = &self->requests;
    json_t *postponed = requests->set_aside ? json_texts(texts_of(requests->postponed)) : NULL;
    json_t *hooks = json_object();

    EACH(hook, self->hooks.all)
        json_object_set_new(hooks, hook->handle.name,
                            json_pack("[si]", hook->calls->name, (int)hook->calls->state_version));
    /* clang-format off */
    return json_pack("{sI sI sI sI sI sI sI sI sI sf so so so so* so so so si}",
                     "iter", (json_int_t)now->at.iter,
                     "iters", (json_int_t)self->info.iters,
                     "epoch", (json_int_t)now->at.pass,
                     "batch", (json_int_t)now->at.index,
                     "sample", (json_int_t)now->at.offset,
                     "updates", (json_int_t)now->updates,
                     "accumulated", (json_int_t)now->accumulated,
                     "skipped", (json_int_t)now->skipped,
                     "seen_by_init", (json_int_t)now->seen_by_init,
                     "rate_factor", now->rate_factor,
                     "scores", scalars_as_json(&self->scalars, RN_VAL, now->at.iter),
                     "stopped", json_text(requests->stop),
                     "files", json_texts(texts_of(requests->saves)),
                     "after_validation", postponed,
                     "hooks", hooks,
                     "data", hashes_as_json(self->source.splits[RN_TRAIN].fingerprint, self->source.splits[RN_VAL].fingerprint),
                     "digests", hashes_as_json(self->source.splits[RN_TRAIN].digest, self->source.splits[RN_VAL].digest),
                     "ranks", self->info.world_size);
    /* clang-format on */
}

static rn_status write_checkpoint(run *self, pool *scratch, const char *path)
{
    named_views views = {0};

    TRY(list_tensors(self, scratch, &views));
    json_t *progress = progress_as_json(self);

    if (record_influences(self, scratch, progress) != RN_OK) {
        json_decref(progress);
        return RN_FAILED;
    }
    json_t *metadata =
        json_pack("{ss ss ss so so so so so}", "format", "pt", "runner.version", CHECKPOINT_VERSION,
                  "runner.run", self->folder.id.digits, "runner.plugins",
                  as_note(plugin_versions(self), JSON_COMPACT | JSON_SORT_KEYS), "runner.progress",
                  as_note(progress, JSON_COMPACT), "runner.classes",
                  as_note(json_texts(self->source.classes), JSON_COMPACT), "runner.preprocessing",
                  as_note(self->source.calls->preprocessing(&self->source), JSON_COMPACT),
                  "runner.config", json_text(self->resolved));

    NEED(metadata);
    const rn_status status = write_together(self, scratch, path, views, metadata);

    json_decref(metadata);
    return status;
}

/* Each name gets a copy, not a link, so that damage to one file spares the others. */
static rn_status write_all(run *self, pool *scratch, step *step)
{
    const uint64_t started = ticks_now();
    const char *first = NULL, *path;

    EACH(name, self->requests.saves) {
        TRY(folder_path(self, scratch, *name, &path));
        TRY(agree(&self->ranks, !first             ? write_checkpoint(self, scratch, path)
                                : self->info.leads ? copy_atomically(path, first)
                                                   : RN_OK));
        first = first ? first : path;
    }
    self->saved_iter = self->progress.at.iter;
    self->clocks[CLOCK_SAVING] += ticks_now() - started;
    const name_list saved = self->requests.saves;

    self->requests.saves = (name_list){0};
    EACH(name, saved) {
        TRY(folder_path(self, scratch, *name, &step->shown.checkpoint));
        TRY(fire(step, AFTER_SAVE_CHECKPOINT));
    }
    return RN_OK;
}

/* A name that no hook reserved may be taken, and a file may have been put there since the start.
 * The step is not lost, as it is saved under the other names. */
static void leave_out_taken_names(run *self)
{
    name_list *saves = &self->requests.saves;
    size_t kept = 0;

    EACH(name, *saves) {
        ownership owner = NAME_FREE;

        if (self->info.leads && !same(*name, LAST_CHECKPOINT))
            (void)owner_of_checkpoint(self, *name, &owner);
        int32_t is_foreign = owner == NAME_FOREIGN;

        rn_broadcast(&self->ranks.layout.world, &is_foreign, sizeof is_foreign, self->ranks.leader);
        if (is_foreign)
            tell(&self->config.listener, RN_WARNING,
                 "%s/%s is not this run's, or cannot be read, so it is left as it is",
                 self->info.dir, *name);
        else
            saves->items[kept++] = *name;
    }
    saves->count = kept;
}

rn_status save_checkpoint(run *self)
{
    requests *requests = &self->requests;
    step step = step_for(self, requests->set_aside ? RN_VAL : RN_TRAIN);

    if (requests->set_aside) {
        requests->postponed = requests->saves;
        requests->saves = (name_list){0};
    }
    TRY(request_save(self, "last"));
    TRY(folder_path(self, &requests->memory, requests->saves.items[0], &step.shown.checkpoint));
    TRY(fire(&step, BEFORE_SAVE_CHECKPOINT));
    TRY(merge_requests(self, NULL));
    leave_out_taken_names(self);
    TRY(write_all(self, &requests->memory, &step));
    if (!requests->saves.count)
        pool_free(&requests->memory);
    return RN_OK;
}
