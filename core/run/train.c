/* The training loop. */
#include "core/run/step.h"

#include "core/base/files.h"

#include <inttypes.h>
#include <stdlib.h>

/* Asking a device whether all is finite stalls it, so that is done only this often, and before
 * anything depends on the weights. Meanwhile the device itself withholds a bad update. */
enum { HEALTH_INTERVAL = 16, SAMPLES_NAMED = 8 };

typedef struct trainer {
    run *run;
    feed feed;
    loader *loader;
    rn_cursor requested;
    batch_spec recent[HEALTH_INTERVAL]; /* by iteration */
    step step;
    int64_t saved_iter;
    bool interrupted;
} trainer;

static bool is_finished(const run *run)
{
    return run->progress.at.iter >= run->info.iters;
}

static bool is_stopping(const trainer *self)
{
    return self->interrupted || *self->run->requests.stop || is_finished(self->run);
}

static rn_status check_health(trainer *self)
{
    network *network = &self->run->network;
    const rn_source *source = &self->run->source;
    char name[PATH_MAX + 32];
    int64_t bad;

    TRY(network->calls->bad_step(&network->model, &bad));
    if (!bad)
        return RN_OK;
    const batch_spec *spec = &self->recent[(bad - 1) % HEALTH_INTERVAL];

    explain("the loss or its gradient is not finite at step %" PRId64 ", which made no update and "
            "no checkpoint; try a lower train.lr, or look at the samples:",
            bad);
    for (int64_t i = 0; i < MIN(spec->count, SAMPLES_NAMED); i++) {
        source->calls->name_sample(source, RN_TRAIN,
                                   sample_at(&self->feed, spec->pass, spec->first + i), name,
                                   sizeof name);
        explain_further("%s %s", i ? "," : "",
                        source->splits[RN_TRAIN].is_one_file ? last_component(name) : name);
    }
    if (spec->count > SAMPLES_NAMED)
        explain_further(" and %" PRId64 " more", spec->count - SAMPLES_NAMED);
    return RN_FAILED;
}

/* A file that cannot be read ends the run, but need not cost the steps since the last save. */
static rn_status save_and_fail(trainer *self)
{
    char cause[REASON_SIZE];

    snprintf(cause, sizeof cause, "%s", reason());
    if (self->run->progress.at.iter > self->saved_iter) {
        TRY_IN(merge_requests(&self->run->requests, NULL), "%s; also", cause);
        TRY_IN(check_health(self), "%s; also", cause);
        TRY_IN(save_checkpoint(self->run), "%s; also", cause);
    }
    return fail("%s", cause);
}

static batch_spec share_at(const run *run, rn_cursor at)
{
    return share_of(&run->ranks.layout.data, spec_at(&run->timeline, at),
                    plan_at(&run->timeline, at).splits);
}

/* Files that the ranks before this one have skipped leave no gap in the batch. */
static rn_status find_first_sample(step *step)
{
    const run *run = step->run;
    const rn_group *data = &run->ranks.layout.data;

    step->public.first = share_at(run, run->progress.at).first - run->progress.at.offset;
    if (!step->skipped)
        return RN_OK;
    int64_t *counts = NEW(&step->memory, data->size, int64_t);

    NEED(counts);
    rn_share(data, step->batch.count, counts);
    step->public.first = 0;
    for (int rank = 0; rank < data->rank; rank++)
        step->public.first += counts[rank];
    return RN_OK;
}

static rn_status fetch_batch(trainer *self)
{
    run *run = self->run;
    const uint64_t started = ticks_now();

    while (self->requested.iter < run->info.iters && loader_has_room(self->loader)) {
        TRY(loader_request(self->loader, share_at(run, self->requested)));
        self->requested = cursor_after(&run->timeline, self->requested);
    }
    if (take_filled_batch(&self->step, self->loader) != RN_OK)
        return save_and_fail(self);
    TRY(find_first_sample(&self->step));
    run->clocks.data += ticks_now() - started;
    run->progress.skipped += self->step.skipped;
    return run->source.skips ? publish(run, RN_TRAIN, "skipped", (double)run->progress.skipped)
                             : RN_OK;
}

static rn_status learn_from_batch(trainer *self)
{
    run *run = self->run;
    step *step = &self->step;
    rn_progress *progress = &run->progress;
    const double scheduled = rate_at(&run->timeline, progress->at);
    /* The run may end before the last group of batches is full. */
    const int64_t left = run->info.iters - (progress->at.iter - progress->accumulated);
    const int64_t group = MAX(1, MIN(run->config.train.accumulate, left));

    TRY(show_batch(step));
    step->gradient_scale = 1 / (double)group;
    step->public.lr = scheduled * progress->rate_factor;
    TRY(fire_before_batch(step, BEFORE_TRAIN_ITER));
    TRY(compute_gradients(step));
    if (progress->accumulated >= group) {
        step->awaits_update = true;
        TRY(fire(step, AFTER_BACKWARD));
        step->awaits_update = false;
        /* Hooks may have scaled the rate on some ranks only. */
        rn_broadcast(&run->ranks.layout.world, &progress->rate_factor, sizeof(double),
                     run->ranks.leader);
        TRY(apply_update(run, step->public.lr = scheduled * progress->rate_factor));
    }
    if (run->network.backend.device == RN_HOST || (progress->at.iter + 1) % HEALTH_INTERVAL == 0)
        TRY(check_health(self));
    return fire(step, AFTER_TRAIN_ITER);
}

static rn_status train_iteration(trainer *self)
{
    run *run = self->run;
    const rn_cursor at = run->progress.at, next = cursor_after(&run->timeline, at);
    rn_step *public = &self->step.public;

    TRY(fetch_batch(self));
    self->recent[at.iter % HEALTH_INTERVAL] = spec_at(&run->timeline, at);
    public->passes = next.pass > at.pass ? next.pass : 0;
    const rn_status status = learn_from_batch(self);

    end_batch(&self->step);
    loader_release(self->loader);
    public->index++;
    run->work += work_in(self->recent[at.iter % HEALTH_INTERVAL]);
    run->progress.at = next;
    return status;
}

static rn_status serve_requests(trainer *self)
{
    run *run = self->run;
    requests *requests = &run->requests;

    TRY(merge_requests(&run->requests, &self->interrupted));
    if (requests->validation && run->info.samples[RN_VAL]) {
        TRY(check_health(self));
        const rn_status status = evaluate(run, RN_VAL);

        if (status != RN_OK && status != RN_INTERRUPTED)
            return requests->set_aside ? save_and_fail(self) : status;
        TRY(merge_requests(&run->requests, &self->interrupted));
    }
    requests->validation = false;
    if (!requests->saves.count && !is_stopping(self))
        return RN_OK;
    TRY(check_health(self));
    TRY(save_checkpoint(run));
    self->saved_iter = run->progress.at.iter;
    return merge_requests(&run->requests, NULL);
}

/* A run measured in iterations is one long epoch. */
static rn_status train_epoch(trainer *self)
{
    run *run = self->run;
    const bool by_epoch = run->info.epochs > 0;
    rn_step *public = &self->step.public;

    public->index = by_epoch ? run->progress.at.index : run->progress.at.iter;
    public->batches = by_epoch ? batches_in(&run->timeline, run->progress.at) : run->info.iters;
    TRY(fire(&self->step, BEFORE_TRAIN_EPOCH));
    do {
        TRY(train_iteration(self));
        /* What an epoch's last step asks for waits for the epoch's own end. */
        if (by_epoch && run->progress.at.pass > run->epoch) {
            TRY(fire(&self->step, AFTER_TRAIN_EPOCH));
            run->epoch++;
            return serve_requests(self);
        }
        TRY(serve_requests(self));
    } while (!is_stopping(self));
    return by_epoch || run->requests.set_aside ? RN_OK : fire(&self->step, AFTER_TRAIN_EPOCH);
}

static rn_status load_init(run *run)
{
    rn_store *store = &run->store;

    TRY(store->calls->load(store, first_weights(&run->config)));
    run->progress.seen_by_init =
        run->source.calls->compare_first_weights(&run->source, &store->loaded.data);
    return store->calls->load_weights(store, true);
}

static rn_status load_start(run *run, step *step)
{
    if (run->store.loaded.is_checkpoint)
        TRY(restore_checkpoint(run));
    else if (*first_weights(&run->config))
        TRY_IN(load_init(run), "model.%s", *run->config.model.init ? "init" : "pretrained");
    else
        return RN_OK;
    step->public.checkpoint = run->store.loaded.path;
    TRY(fire(step, AFTER_LOAD_CHECKPOINT));
    step->public.checkpoint = NULL;
    run->store.calls->unload(&run->store);
    return RN_OK;
}

static rn_status announce(run *run)
{
    const rn_layout *layout = &run->ranks.layout;
    const listener *listener = &run->config.listener;

    TRY(run->source.calls->announce(&run->source));
    tell(listener, RN_INFO, "training in %s on %s", run->info.dir,
         run->network.backend.description);
    if (layout->world.size > 1)
        tell(listener, RN_INFO, "%d ranks: %d data x %d pipeline x %d tensor", layout->world.size,
             layout->data.size / layout->grid_size, layout->stages, layout->grid_size);
    json_t *versions = run->store.host->versions(&run->store);
    char *text = json_dumps(versions, 0);

    json_decref(versions);
    NEED(text);
    tell(listener, RN_DETAIL, "versions: %s", text);
    free(text);
    return RN_OK;
}

/* Nothing is written until every hook has had its say, and the weights have been loaded. Then
 * config.ini comes first, as it marks the folder as a run's. */
static rn_status start(trainer *self)
{
    run *run = self->run;
    rn_store *store = &run->store;

    if (!store->loaded.is_checkpoint && !*first_weights(&run->config))
        TRY(initialize_weights(&run->network));
    TRY(store->calls->claim_folder(store));
    run->info.dir = store->dir;
    TRY(fire(&self->step, BEFORE_RUN));
    TRY(announce(run));
    TRY(load_start(run, &self->step));
    self->step.public.index = run->progress.at.index;
    self->saved_iter = run->progress.at.iter;
    TRY(store->calls->record_config(store, false));
    TRY(fire(&self->step, BEFORE_TRAIN));
    TRY(merge_requests(&run->requests, run->requests.set_aside ? &self->interrupted : NULL));
    return store->calls->record_config(store, !is_stopping(self) || run->requests.validation);
}

static rn_status train(trainer *self)
{
    run *run = self->run;
    const listener *listener = &run->config.listener;

    TRY(start(self));
    /* A hook's work on the first weights was cut short, and a checkpoint would pass for a model. */
    if (run->requests.set_aside && !run->resumed) {
        tell(listener, RN_INFO, "interrupted before there was a model to save");
        return RN_INTERRUPTED;
    }
    self->requested = run->progress.at;
    TRY(loader_open(&self->feed, &self->loader));
    /* A resume may owe a validation, and a run that is stopped at once still leaves a checkpoint.
     */
    if (run->resumed ? run->requests.validation || run->requests.set_aside : is_stopping(self))
        TRY(serve_requests(self));
    else if (is_finished(run))
        tell(listener, RN_INFO, "the run is complete; raise its length to train on");
    while (!is_stopping(self))
        TRY(train_epoch(self));
    const bool is_over = !run->requests.set_aside && (*run->requests.stop || is_finished(run));

    if (!is_over)
        tell(listener, RN_INFO, "interrupted at step %" PRId64 " of %" PRId64 ", and saved",
             run->progress.at.iter, run->info.iters);
    else if (*run->requests.stop)
        tell(listener, RN_INFO, "stopped at step %" PRId64 " by %s", run->progress.at.iter,
             run->requests.stop);
    warn_of_lost_writes(&run->hooks, listener, run->progress.at.iter || run->info.samples[RN_VAL]);
    if (is_over)
        TRY(run->store.calls->ship(&run->store));
    TRY(fire(&self->step, AFTER_TRAIN));
    TRY(fire(&self->step, AFTER_RUN));
    return is_over ? RN_OK : RN_INTERRUPTED;
}

rn_status run_training(run *run)
{
    trainer self = {.run = run, .feed = feed_for(run, RN_TRAIN), .step = step_for(run, RN_TRAIN)};
    const rn_status status = train(&self);

    loader_close(self.loader);
    if (status == RN_FAILED || status == RN_INVALID)
        hooks_relay(&run->hooks, RN_ERROR, reason());
    return status;
}
