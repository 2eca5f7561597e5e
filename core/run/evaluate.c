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

static rn_status score_batch(step *step)
{
    run *run = step->run;

    show_batch(step);
    show_progress(step);
    if (step->public.index == 0 && (step->public.phase == RN_VAL || run->job.parent))
        TRY(hooks_fire_watching(&run->hooks, point_at(step, BEFORE_BATCH), &step->public,
                                &step->batch.input));
    else
        TRY(fire_at(step, BEFORE_BATCH));
    if (step->public.phase == RN_TEST && run->views.count)
        TRY(forward_views(&run->views, &run->network, &step->memory, &step->batch,
                          run->info.scores ? step->batch.count : 0, &step->logits));
    else
        TRY(network_forward(&run->network, &step->batch.input, evaluation_pass, &step->logits));
    if (run->info.classes)
        TRY(measure_loss(step, 0));
    else /* a model without a head has outputs, and no loss */
        step->public.logits = &step->logits;
    return fire_at(step, AFTER_BATCH);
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

static rn_status score_batches(step *step, loader *loader)
{
    run *run = step->run;
    const int64_t samples = run->info.samples[step->public.phase], size = eval_batch(run);
    int64_t requested = 0, skipped = 0;

    for (; step->public.index < step->public.batches; step->public.index++) {
        const uint64_t started = ticks_now();

        for (; requested < samples && loader_has_room(loader); requested += size) {
            batch_spec spec = standard_spec(&run->source, MIN(size, samples - requested));

            spec.first = requested;
            TRY(loader_request(loader, share_of(&run->ranks.layout.data, spec, 1)));
        }
        TRY(take_or_set_aside(step, loader));
        run->clocks.data += ticks_now() - started;
        skipped += step->skipped;
        const rn_status status = step->public.total ? score_batch(step) : RN_OK;

        end_batch(step);
        loader_release(loader);
        TRY(status);
    }
    if ((run->requests.set_aside = skipped == samples))
        return fail("none of the samples to score could be read");
    return run->source.skips ? publish(run, step->public.phase, "skipped", (double)skipped) : RN_OK;
}

rn_status evaluate(run *run, int32_t phase)
{
    step step = step_for(run, phase);
    loader *loader = NULL;

    TRY(fire_at(&step, BEFORE));
    step.public.batches = (run->info.samples[phase] + eval_batch(run) - 1) / eval_batch(run);
    if (run->info.tta && !run->views.count)
        return refuse("%s", run->job.no_views);
    const feed feed = feed_for(run, phase);

    run->info.views = feed.view_count;
    TRY(fire_at(&step, BEFORE_PASS));
    rn_status status = loader_open(&feed, &loader);

    if (status == RN_OK)
        status = score_batches(&step, loader);
    loader_close(loader);
    TRY(status);
    settle_influences(&run->hooks);
    const int64_t seen = MAX(run->source.splits[phase].also_trained, run->progress.seen_by_init);

    if (seen)
        TRY(publish(run, phase, "training_samples", (double)seen));
    TRY(fire_at(&step, AFTER_PASS));
    return fire_at(&step, AFTER);
}

rn_status load_model(run *run)
{
    step step = step_for(run, RN_TEST);

    TRY(fire(&step, BEFORE_RUN));
    TRY(run->store.calls->load_weights(&run->store, false));
    TRY(run->store.calls->restore_model_hooks(&run->store, run->job.parent));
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
