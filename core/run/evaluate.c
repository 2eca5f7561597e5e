/* One pass over the validation or test data. */
#include "core/run/run.h"

#include "core/base/machine.h"

#include <inttypes.h>

/* Validation and testing have the same six points, in the same order. */
enum { BEFORE, BEFORE_PASS, BEFORE_BATCH, AFTER_BATCH, AFTER_PASS, AFTER };

static point point_at(const step *step, int stage)
{
    return (step->shown.phase == RN_VAL ? BEFORE_VAL : BEFORE_TEST) + stage;
}

static rn_status fire_stage(step *step, int stage)
{
    return fire(step, point_at(step, stage));
}

static rn_status forward_views(step *step)
{
    run *run = step->run;
    const int64_t views = run->test_wrap.count, classes = run->source.classes.count;
    const int64_t count = run->info.scores ? step->batch.count : 0;
    float *logits = NEW(&step->memory, count * views * classes, float);
    float *merged = NEW(&step->memory, count * classes, float);
    rn_tensor input = step->batch.input;

    NEED(logits && merged);
    for (int64_t view = 0; view < views; view++) {
        const rn_tensor rows = {logits + view * classes, RN_F32, RN_HOST, 2, {count, classes},
                                {views * classes, 1}};

        input.data = (char *)step->batch.input.data + (size_t)view * step->batch.view_stride;
        TRY(forward(run, &input, evaluation_pass, &step->logits));
        TRY(copy_tensor(&run->network.backend, &rows, &step->logits));
    }
    const activity outer = enter_hook(run->test_wrap.hook, "merge");

    for (int64_t i = 0; i < count; i++)
        run->test_wrap.merge(&run->test_wrap.hook->handle, logits + i * views * classes, views,
                             classes, merged + i * classes);
    leave_hook(outer, RN_OK);
    const rn_tensor result = rn_array(merged, RN_F32, 2, step->logits.shape);

    return copy_tensor(&run->network.backend, &step->logits, &result);
}

static rn_status score_batch(step *step)
{
    run *run = step->run;

    show_batch(step);
    TRY(step->shown.index == 0 && (step->shown.phase == RN_VAL || run->job.parent)
            ? fire_watching_batch(step, point_at(step, BEFORE_BATCH))
            : fire_stage(step, BEFORE_BATCH));
    if (step->shown.phase == RN_TEST && run->test_wrap.count)
        TRY(forward_views(step));
    else
        TRY(forward(run, &step->batch.input, evaluation_pass, &step->logits));
    TRY(measure_loss(step, 0));
    return fire_stage(step, AFTER_BATCH);
}

/* Neither a signal nor a bad file should cost the training that came before this pass. */
static rn_status take_or_set_aside(step *step, loader *loader)
{
    run *run = step->run;
    const rn_status status = take_batch(step, loader, is_interrupted(run) ? RN_INTERRUPTED : RN_OK);

    run->requests.set_aside = status != RN_OK;
    return status;
}

static rn_status score_batches(step *step, loader *loader)
{
    run *run = step->run;
    const int64_t samples = run->info.samples[step->shown.phase], size = eval_batch(run);
    int64_t requested = 0, skipped = 0;

    for (; step->shown.index < step->shown.batches; step->shown.index++) {
        const uint64_t started = ticks_now();

        for (; requested < samples && loader_has_room(loader); requested += size) {
            batch_spec spec = standard_spec(&run->source, MIN(size, samples - requested));

            spec.first = requested;
            TRY(loader_request(loader, own_share(run, spec, 1)));
        }
        TRY(take_or_set_aside(step, loader));
        run->clocks[CLOCK_DATA] += ticks_now() - started;
        skipped += step->skipped;
        const rn_status status = step->shown.total ? score_batch(step) : RN_OK;

        end_batch(step);
        loader_release(loader);
        TRY(status);
    }
    if ((run->requests.set_aside = skipped == samples))
        return fail("none of the samples to score could be read");
    return run->source.skips ? publish(run, step->shown.phase, "skipped", (double)skipped) : RN_OK;
}

rn_status evaluate(run *run, int32_t phase)
{
    step step = step_for(run, phase);
    loader *loader = NULL;

    TRY(fire_stage(&step, BEFORE));
    step.shown.batches = (run->info.samples[phase] + eval_batch(run) - 1) / eval_batch(run);
    if (run->info.tta && !run->test_wrap.count)
        return refuse("--tta has no views: add flip = yes, scales or crops to [%s], or pass "
                      "%s.flip=yes",
                      TTA_SECTION, TTA_SECTION);
    const feed feed = feed_for(run, phase);

    run->info.views = feed.view_count;
    TRY(fire_stage(&step, BEFORE_PASS));
    rn_status status = loader_open(&feed, &loader);

    if (status == RN_OK)
        status = score_batches(&step, loader);
    loader_close(loader);
    TRY(status);
    note_validation(run);
    const int64_t seen = MAX(run->source.splits[phase].also_trained, run->progress.seen_by_init);

    if (seen)
        TRY(publish(run, phase, "training_samples", (double)seen));
    TRY(fire_stage(&step, AFTER_PASS));
    return fire_stage(&step, AFTER);
}

rn_status load_model(run *run)
{
    step step = step_for(run, RN_TEST);

    TRY(fire(&step, BEFORE_RUN));
    TRY(load_weights(run, false));
    TRY(restore_model_hooks(run));
    step.shown.checkpoint = run->loaded.file.path;
    return fire(&step, AFTER_LOAD_CHECKPOINT);
}

rn_status run_test(run *run)
{
    const char *key =
        run->source.calls->changed_preprocessing(&run->source, run->loaded.preprocessing);
    step step = step_for(run, RN_TEST);

    if (key)
        tell(&run->config.listener, RN_WARNING, "data.%s is not what %s was trained with", key,
             run->loaded.file.path);
    if (run->source.splits[RN_TEST].also_trained)
        tell(&run->config.listener, RN_WARNING,
             "%" PRId64 " of the %" PRId64 " samples are training samples, so these scores are "
             "too good",
             run->source.splits[RN_TEST].also_trained, run->info.samples[RN_TEST]);
    TRY(load_model(run));
    TRY(evaluate(run, RN_TEST));
    TRY(merge_requests(run, NULL));
    return fire(&step, AFTER_RUN);
}
