/* The host's functions for samples and the model. */
#include "core/run/host.h"

#include <runner/private/extent.h>

rn_status host_soft_labels(rn_hook *hook, float **targets)
{
    step *step = run_of(hook)->step;

    if (!step || step->public.phase != RN_TRAIN || step->public.loss)
        return fail("soft labels can only be set at before_train_iter");
    TRY(require_all_ranks(hook, "setting soft labels"));
    TRY(make_soft_labels(step));
    *targets = step->soft_labels;
    return RN_OK;
}

static bool has_sample(const rn_hook *hook, int32_t phase, int64_t sample)
{
    return phase >= RN_TRAIN && phase <= RN_TEST && sample >= 0 &&
           sample < hook->run->samples[phase];
}

const char *host_sample_path(rn_hook *hook, int32_t phase, int64_t sample)
{
    run *run = run_of(hook);

    if (!has_sample(hook, phase, sample))
        return NULL;
    run->source.calls->name_sample(&run->source, phase, sample, run->holdings.sample_name,
                                   sizeof run->holdings.sample_name);
    return run->holdings.sample_name;
}

rn_status host_sample_pixels(rn_hook *hook, int32_t phase, int64_t sample, rn_pixels *pixels)
{
    rn_source *source = &run_of(hook)->source;

    return has_sample(hook, phase, sample)
               ? source->calls->read_pixels(source, phase, sample, pixels)
               : fail("there is no such sample");
}

/* The model reuses its memory, so the step's own logits move out of the way. */
static rn_status shelter_logits(run *run)
{
    step *step = run->step;

    if (!step || !step->public.logits)
        return RN_OK;
    const rn_tensor logits = step->logits;

    return fetch_tensor(&run->network.backend, &step->memory, &logits, &step->logits);
}

static rn_status check_spread_forward(rn_hook *hook, const rn_tensor *batch)
{
    const run *run = run_of(hook);
    int64_t disagreement = stage_check(&run->ranks, (uint64_t)rn_elements(batch));

    TRY(require_all_ranks(hook, "a forward pass through a split model"));
    rn_reduce(&run->ranks.layout.world, &disagreement, 1, RN_I64, RN_SUM);
    return disagreement ? fail("every stage of a pipeline must be given a batch of one shape")
                        : RN_OK;
}

rn_status host_forward(rn_hook *hook, const rn_tensor *batch, const rn_tensor **logits)
{
    run *run = run_of(hook);
    pool scratch = {0};

    TRY(check_tensor(batch));
    if (run->network.is_running || !run->network.is_allocated)
        return fail("a forward pass cannot run from create or from a module callback");
    if (batch->rank != hook->run->batch_axes || batch->shape[1] != run->info.channels ||
        (rn_elements(batch) == 0 && batch->shape[0] != 0))
        return fail("a forward pass takes a tensor like the batch, not %s", shape_of(batch).text);
    if (run->step && batch == run->step->public.batch)
        batch = &run->step->batch.input; /* which an earlier stage stops showing after the loss */
    if (is_model_spread(&run->ranks))
        TRY(check_spread_forward(hook, batch));
    TRY(shelter_logits(run));
    const rn_extent extent = rn_extent_of(batch);
    rn_tensor input = input_like(
        &run->source, (batch_spec){.count = extent.n, .shape = {extent.t, extent.h, extent.w, 0}});
    const uint64_t compute = run->network.ticks; /* this time is the hook's */

    NEED(input.data = NEW(&scratch, tensor_bytes(&input), char));
    rn_status status = copy_tensor(&run->network.backend, &input, batch);

    if (status == RN_OK)
        status = network_forward(&run->network, &input, evaluation_pass, &run->holdings.logits);
    pool_free(&scratch);
    run->network.ticks = compute;
    *logits = &run->holdings.logits;
    return status;
}

rn_status host_rehearse(rn_hook *handle, int64_t batches, rn_callback *after_batch)
{
    run *run = run_of(handle);

    if (run->step || run->info.job != RN_JOB_TRAIN || !run->network.is_allocated || !after_batch)
        return fail("a rehearsal needs a callback, and a training run that is between steps");
    TRY(require_all_ranks(handle, "a rehearsal"));
    return rehearse(run, batches, (hook *)handle, after_batch);
}

rn_status host_wrap_test(rn_hook *handle, const rn_view *views, int64_t count, uint64_t view_size,
                         rn_merge *merge)
{
    run *run = run_of(handle);

    TRY(require_all_ranks(handle, "wrapping the test"));
    if (run->step)
        return fail("the test step cannot be wrapped or unwrapped in the middle of a pass");
    return set_views(&run->views, &run->config.pool, (hook *)handle, views, count, view_size,
                     merge);
}

static const double *host_log_scores(rn_hook *hook, const float *logits)
{
    run *run = run_of(hook);

    run->network.calls->log_scores(&run->network.model, logits, run->holdings.log_scores);
    return run->holdings.log_scores;
}

const rn_scores scores_extension = {host_log_scores, NULL};
