/* One pass over the validation or test data. */
#include "core/run/step.h"

/* Validation and testing have the same six points, in the same order. */
enum { BEFORE, BEFORE_PASS, BEFORE_BATCH, AFTER_BATCH, AFTER_PASS, AFTER };

static point point_at(const step *step, int moment)
{
    return (step->public.phase == RN_VAL ? BEFORE_VAL : BEFORE_TEST) + moment;
}

static rn_status fire_at(step *step, int moment)
{
    return fire(step, point_at(step, moment));
}

/* Before the hooks, whose own passes would overwrite them. A hook's model can do without. */
static rn_status fetch_features(step *step)
{
    network *network = &step->run->network;
    rn_tensor there;
    const rn_status status = network->calls->features(&network->model, &there);

    if (status != RN_OK)
        return step->run->job.owner ? RN_OK : status;
    return fetch_tensor(&network->backend, &step->memory, &there, &step->features);
}

static rn_status score_batch(step *step, const void *unused)
{
    run *run = step->run;

    (void)unused;
    TRY(show_batch(step));
    TRY(fire_before_batch(step, point_at(step, BEFORE_BATCH)));
    if (step->public.phase == RN_TEST && run->views.count)
        TRY(forward_views(&run->views, &run->network, &step->memory, &step->batch,
                          run->info.scores ? step->batch.count : 0, &step->logits));
    else
        TRY(forward_step(step, evaluation_pass));
    if (run->job.wants_features)
        TRY(fetch_features(step));
    if (run->info.classes)
        TRY(measure_loss(step));
    else /* a model without a head has outputs, and no loss */
        step->public.logits = &step->logits;
    TRY(fire_at(step, AFTER_BATCH));
    return run->job.take_answers ? run->job.take_answers(run->job.context, step) : RN_OK;
}

/* Neither a signal nor a bad file should cost the training that came before this pass. */
static rn_status take_or_set_aside(step *step, loader *loader)
{
    run *run = step->run;
    const rn_status status =
        take_batch(step, loader, is_interrupted(&run->requests) ? RN_INTERRUPTED : RN_OK);

    run->requests.set_aside = status != RN_OK;
    return status;
}

/* One pass over a split, in order. */
typedef struct tour {
    feed feed;
    int64_t batch_size;
    rn_status (*use_batch)(step *, const void *context);
    const void *context;
    int64_t skipped;
} tour;

static rn_status use_batches(tour *self, step *step, loader *loader)
{
    run *run = step->run;
    const int64_t samples = run->info.samples[step->public.phase], size = self->batch_size;
    int64_t requested = 0;

    for (; step->public.index < step->public.batches; step->public.index++) {
        const uint64_t started = ticks_now();

        for (; requested < samples && loader_has_room(loader); requested += size) {
            batch_spec spec = standard_spec(&run->source, MIN(size, samples - requested));

            spec.first = requested;
            TRY(loader_request(loader, share_of(&run->ranks.layout.data, spec, 1)));
        }
        TRY(take_or_set_aside(step, loader));
        run->clocks.data += ticks_now() - started;
        self->skipped += step->skipped;
        const rn_status status = step->public.total ? self->use_batch(step, self->context) : RN_OK;

        end_batch(step);
        loader_release(loader);
        TRY(status);
    }
    run->requests.set_aside = self->skipped == samples;
    return run->requests.set_aside ? fail("none of the samples to score could be read") : RN_OK;
}

static rn_status make_tour(tour *self, step *step)
{
    loader *loader = NULL;
    rn_status status = loader_open(&self->feed, &loader);

    if (status == RN_OK)
        status = use_batches(self, step, loader);
    loader_close(loader);
    return status;
}

static rn_status require_views(const run *run)
{
    return run->info.tta && !run->views.count ? refuse("%s", run->job.no_views) : RN_OK;
}

rn_status evaluate(run *run, int32_t phase)
{
    step step = step_for(run, phase);

    TRY(fire_at(&step, BEFORE));
    step.public.batches = (run->info.samples[phase] + eval_batch(run) - 1) / eval_batch(run);
    TRY(require_views(run));
    tour tour = {feed_for(run, phase), eval_batch(run), .use_batch = score_batch};

    run->info.views = tour.feed.view_count;
    TRY(fire_at(&step, BEFORE_PASS));
    TRY(make_tour(&tour, &step));
    if (run->source.skips)
        TRY(publish(run, phase, "skipped", (double)tour.skipped));
    settle_influences(&run->hooks);
    const int64_t seen = MAX(run->source.splits[phase].also_trained, run->progress.seen_by_init);

    if (seen)
        TRY(publish(run, phase, "training_samples", (double)seen));
    TRY(fire_at(&step, AFTER_PASS));
    return fire_at(&step, AFTER);
}

static rn_status call_visitor(step *step, const void *context)
{
    const subscription *visitor = context;
    pool *lent = &step->run->hooks.lent;
    const pool mark = *lent;

    TRY(show_batch(step));
    show_progress(step);
    const rn_status status = visitor->callback(&visitor->hook->handle, &step->public);

    pool_rewind(lent, mark);
    return status;
}

rn_status visit(run *run, int32_t phase, int64_t batch, hook *hook, rn_callback *callback,
                int32_t *finished)
{
    const int64_t samples = run->info.samples[phase];
    tour tour = {feed_for(run, RN_VAL), batch, call_visitor, &(subscription){callback, hook}, 0};
    step step = step_for(run, phase);

    if (!run->hooks.visitor)
        run->hooks.visitor = hook;
    tour.feed.split = phase;
    tour.feed.length = samples;
    step.public.batches = (samples + batch - 1) / batch;
    const rn_status status = samples ? make_tour(&tour, &step) : RN_OK;

    *finished = status == RN_OK;
    return status == RN_INTERRUPTED ? RN_OK : status;
}

/* Loads the weights, and the state of the hooks that belong to them. */
static rn_status load_model(run *run)
{
    step step = step_for(run, RN_TEST);

    TRY(fire(&step, BEFORE_RUN));
    TRY(run->store.calls->load_weights(&run->store, false));
    TRY(run->store.calls->restore_model_hooks(&run->store, run->job.parent));
    run->network.is_loaded = true;
    step.public.checkpoint = run->store.loaded.path;
    return fire(&step, AFTER_LOAD_CHECKPOINT);
}

rn_status run_test(run *run)
{
    step step = step_for(run, RN_TEST);

    run->source.calls->announce_test(&run->source, &run->store.loaded.data);
    TRY(load_model(run));
    TRY(evaluate(run, RN_TEST));
    TRY(merge_requests(&run->requests, NULL));
    return fire(&step, AFTER_RUN);
}

rn_status start_answering(run *run)
{
    step step = step_for(run, RN_TEST);

    TRY(load_model(run));
    TRY(fire_at(&step, BEFORE));
    TRY(require_views(run));
    return fire_at(&step, BEFORE_PASS);
}

rn_status answer_loaded(run *run, const batch *batch, step *step)
{
    *step = step_for(run, RN_TEST);
    step->batch = *batch;
    step->public.total = batch->count;
    step->public.batches = 1;
    return score_batch(step, NULL);
}

rn_status answer_parts(run *run, int64_t sample, const rn_tensor *input, step *step)
{
    const int64_t count = input->shape[0];

    *step = step_for(run, RN_TEST);
    step->batch = (batch){.count = count,
                          .samples = NEW(&step->memory, count, int64_t),
                          .labels = NEW(&step->memory, count, int32_t),
                          .input = *input};
    NEED(step->batch.samples && step->batch.labels);
    for (int64_t i = 0; i < count; i++)
        step->batch.samples[i] = sample;
    step->public.total = count;
    step->public.batches = 1;
    return score_batch(step, NULL);
}

rn_status answer_batch(run *run, const rn_tensor *input, step *step)
{
    run->info.samples[RN_TEST] = 1; /* to hooks, each is sample 0 of a set of one */
    return answer_parts(run, 0, input, step);
}

rn_status finish_answering(run *run)
{
    step step = step_for(run, RN_TEST);

    TRY(fire_at(&step, AFTER_PASS));
    TRY(fire_at(&step, AFTER));
    return fire(&step, AFTER_RUN);
}
