/* Writes checkpoints. */
#include "store.h"

#include "core/base/files.h"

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

/* A count is left out while it is zero, and so is all state before the first step. */
static bool is_left_out(const rn_store *self, pool *pool, const rn_named_tensor *state,
                        bool to_restore)
{
    if (self->run.progress->at.iter == 0 || !state->is_optional)
        return self->run.progress->at.iter == 0;
    if (!to_restore)
        return *(const int64_t *)state->value.data == 0;
    const char *name = pool_format(pool, "optimizer/%s", state->name);

    return name && !safetensors_find(&self->state->loaded.file, name);
}

/* The optimizer's state, and the gradient so far if an update is still to come. */
rn_status list_state(rn_store *self, pool *pool, bool to_restore, named_views *views)
{
    const rn_named_tensor *tensor;

    for (int64_t i = 0; (tensor = self->run.model_calls->tensor(self->run.model, i)); i++)
        if (tensor->role == RN_OPTIMIZER_STATE && !is_left_out(self, pool, tensor, to_restore))
            TRY(add_view(pool, views, "optimizer/", tensor, &tensor->value));
        else if (tensor->gradient.data && self->run.progress->accumulated)
            TRY(add_view(pool, views, "gradient/", tensor, &tensor->gradient));
    return RN_OK;
}

static rn_status list_tensors(rn_store *self, pool *pool, named_views *views)
{
    EACH(weight, *self->run.weights) {
        const rn_named_tensor *of = weight->tensor;

        if (weight->stand_in.data)
            TRY(add_view(pool, views, "", of, &weight->stand_in));
        TRY(add_view(pool, views, weight->stand_in.data ? "live/" : "", of, weight->public.value));
    }
    EACH(kept, self->state->kept)
        APPEND(pool, *views, *kept);
    return list_state(self, pool, false, views);
}

static json_t *progress_as_json(rn_store *self, name_list files, const rn_pending *pending,
                                json_t *scores)
{
    const rn_progress *now = self->run.progress;
    json_t *postponed = pending->owes_validation ? json_texts(texts_of(pending->saves)) : NULL;
    const rn_split_facts *splits = self->run.source->splits;
    json_t *hooks = json_object();

    EACH(hook, self->run.hooks)
        json_object_set_new(hooks, hook->handle->name,
                            json_pack("[si]", hook->calls->name, (int)hook->calls->state_version));
    /* clang-format off */
    return json_pack("{sI sI sI sI sI sI sI sI sI sf sO so so so* so so so si sb so*}",
                     "iter", (json_int_t)now->at.iter,
                     "iters", (json_int_t)self->run.info->iters,
                     "epoch", (json_int_t)now->at.pass,
                     "batch", (json_int_t)now->at.index,
                     "sample", (json_int_t)now->at.offset,
                     "updates", (json_int_t)now->updates,
                     "accumulated", (json_int_t)now->accumulated,
                     "skipped", (json_int_t)now->skipped,
                     "seen_by_init", (json_int_t)now->seen_by_init,
                     "rate_factor", now->rate_factor,
                     "scores", scores,
                     "stopped", json_text(pending->stop),
                     "files", json_texts(texts_of(files)),
                     "after_validation", postponed,
                     "hooks", hooks,
                     "data", hashes_as_json(splits[RN_TRAIN].fingerprint, splits[RN_VAL].fingerprint),
                     "digests", hashes_as_json(splits[RN_TRAIN].digest, splits[RN_VAL].digest),
                     "ranks", self->run.info->world_size,
        "link", self->run.has_link,
        "thresholds", json_reals(now->thresholds, self->run.info->classes));
    /* clang-format on */
}

static rn_status write_checkpoint(rn_store *self, pool *scratch, const char *path, json_t *progress)
{
    named_views views = {0};

    TRY(list_tensors(self, scratch, &views));
    TRY(record_influences(self, scratch, progress));
    json_t *metadata = json_pack(
        "{ss ss ss so so so so so}", "format", "pt", "runner.version", CHECKPOINT_VERSION,
        "runner.run", self->state->folder.id.digits, "runner.plugins",
        as_metadata(self->host->versions(self), JSON_COMPACT | JSON_SORT_KEYS), "runner.progress",
        as_metadata(json_incref(progress), JSON_COMPACT), "runner.classes",
        as_metadata(json_texts(self->run.source->classes), JSON_COMPACT), "runner.preprocessing",
        as_metadata(self->run.source->calls->preprocessing(self->run.source), JSON_COMPACT),
        "runner.config", json_text(self->resolved));

    NEED(metadata);
    const rn_status status = write_together(self, scratch, path, views, metadata);

    json_decref(metadata);
    return status;
}

/* Each name gets a copy, not a link, so that damage to one file spares the others. */
static rn_status write_all(rn_store *self, pool *scratch, name_list files, json_t *progress)
{
    const char *first = NULL, *path;

    EACH(name, files) {
        TRY(folder_path(self, scratch, *name, &path));
        const rn_status status = !first ? write_checkpoint(self, scratch, path, progress)
                                 : self->run.info->leads ? copy_atomically(path, first)
                                                         : RN_OK;

        TRY(self->host->agree(self->run.ranks, status));
        first = first ? first : path;
    }
    return RN_OK;
}

/* A name that no hook reserved may be taken, and a file may have been put there since the start.
 * The step is not lost, as it is saved under the other names. */
static void leave_out_taken_names(rn_store *self, name_list *saves)
{
    size_t kept = 0;

    EACH(name, *saves) {
        ownership owner = NAME_FREE;

        if (self->run.info->leads && !same(*name, RN_LAST_CHECKPOINT))
            (void)owner_of_checkpoint(self, *name, &owner);
        int32_t is_foreign = owner == NAME_FOREIGN;

        rn_broadcast(&self->run.layout->world, &is_foreign, sizeof is_foreign, self->run.leader);
        if (is_foreign)
            tell(self->listener, RN_WARNING,
                 "%s/%s is not this run's, or cannot be read, so it is left as it is", self->dir,
                 *name);
        else
            saves->items[kept++] = *name;
    }
    saves->count = kept;
}

rn_status save(rn_store *self, pool *scratch, name_list *files, const rn_pending *pending,
               json_t *scores)
{
    leave_out_taken_names(self, files);
    json_t *progress = progress_as_json(self, *files, pending, scores);
    const rn_status status = write_all(self, scratch, *files, progress);

    json_decref(progress);
    return status;
}
