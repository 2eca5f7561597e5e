/* The loop's side of saving and restoring. The store does the files. */
#include "core/run/step.h"

#include <inttypes.h>

rn_status save_checkpoint(run *self)
{
    rn_store *store = &self->store;
    requests *requests = &self->requests;
    pool *scratch = &requests->memory;
    step step = step_for(self, requests->set_aside ? RN_VAL : RN_TRAIN);
    rn_pending pending = {.stop = requests->stop, .owes_validation = requests->set_aside};

    if (requests->set_aside) {
        pending.saves = requests->saves;
        requests->saves = (name_list){0};
    }
    TRY(request_save(requests, "last"));
    TRY(store->calls->path_of(store, scratch, requests->saves.items[0], &step.public.checkpoint));
    TRY(fire(&step, BEFORE_SAVE_CHECKPOINT));
    TRY(merge_requests(requests, NULL));
    name_list files = requests->saves;
    json_t *scores = scalars_as_json(&self->scalars, RN_VAL, self->progress.at.iter);
    const uint64_t started = ticks_now();
    const rn_status status = store->calls->save(store, scratch, &files, &pending, scores);

    json_decref(scores);
    TRY(status);
    self->clocks.saving += ticks_now() - started;
    requests->saves = (name_list){0};
    EACH(file, files) {
        TRY(store->calls->path_of(store, scratch, *file, &step.public.checkpoint));
        TRY(fire(&step, AFTER_SAVE_CHECKPOINT));
    }
    if (!requests->saves.count)
        pool_free(scratch);
    return RN_OK;
}

static rn_status find_on_timeline(run *self)
{
    const rn_cursor at = self->progress.at;
    const char *path = self->store.loaded.path;

    /* A hook's plans can only be checked step by step, and end with the run. */
    if (self->timeline.planners.count && at.iter > self->info.iters)
        return refuse("cannot resume: %s is at step %" PRId64 ", past the end of a hook's plan",
                      path, at.iter);
    if (!is_on_timeline(&self->timeline, at, &self->work))
        return refuse("cannot resume: the steps before step %" PRId64 " of %s would now have other "
                      "batches, through scaling or a hook's plan",
                      at.iter, path);
    self->epoch = self->info.epochs ? at.pass : 0;
    return RN_OK;
}

rn_status restore_checkpoint(run *self)
{
    requests *requests = &self->requests;
    rn_pending pending;

    self->resumed = true;
    TRY(self->store.calls->read_progress(&self->store));
    TRY(find_on_timeline(self));
    TRY(self->store.calls->restore(&self->store, &pending));
    TRY(restore_freezing(self));
    compare_other_models(self);
    if (pending.stop)
        snprintf(requests->stop, sizeof requests->stop, "%s", pending.stop);
    requests->validation = pending.owes_validation;
    EACH(name, pending.saves)
        TRY(request_save(requests, *name));
    return RN_OK;
}

/* ---- What a run does for its store ---- */

static run *owner_of(rn_store *store)
{
    return OWNER_OF(store, run, store);
}

static rn_store *store_of(rn_hook *handle)
{
    return &((hook *)handle)->run->store;
}

static rn_status open_test(rn_store *store, const char *path, rn_store **its_store, json_t **scores)
{
    const run *parent = owner_of(store);
    const job job = {.kind = RN_JOB_TEST,
                     .config = {.path = "the resolved config",
                                .text = store->resolved,
                                .plugin_dirs = parent->job.config.plugin_dirs,
                                .own_hooks = parent->job.config.own_hooks},
                     .weights = path,
                     .parent = parent};
    run *test;
    const rn_status status = run_open(&test, &job);

    *its_store = test ? &test->store : NULL;
    TRY(status);
    TRY(run_test(test));
    *scores = scalars_as_json(&test->scalars, RN_TEST, 0);
    return RN_OK;
}

static void close_test(rn_store *test)
{
    run_close(owner_of(test));
}

const rn_store_services store_services = {store_of, open_test, close_test};
