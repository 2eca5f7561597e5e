/* The host's functions for samples and the model. */
#include "core/run/host.h"

enum { MAX_VIEWS = 1024 };

rn_status host_soft_labels(rn_hook *hook, float **targets)
{
    step *step = run_of(hook)->step;

    if (!step || step->shown.phase != RN_TRAIN || step->shown.loss)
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
    run->source.calls->name_sample(&run->source, phase, sample, run->sample_name,
                                   sizeof run->sample_name);
    return run->sample_name;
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

    if (!step || !step->shown.logits)
        return RN_OK;
    const rn_tensor logits = step->logits;

    return fetch_tensor(&run->network.backend, &step->memory, &logits, &step->logits);
}

static rn_status check_split_forward(rn_hook *hook, const rn_tensor *batch)
{
    const run *run = run_of(hook);
    int64_t disagreement = stage_check(run, (uint64_t)rn_elements(batch));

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
    if (run->inside_model || !run->is_allocated)
        return fail("a forward pass cannot run from create or from a module callback");
    if (batch->rank != hook->run->batch_axes || batch->shape[1] != run->info.channels ||
        (rn_elements(batch) == 0 && batch->shape[0] != 0))
        return fail("a forward pass takes a tensor like the batch, not %s", shape_of(batch).text);
    if (run->step && batch == run->step->shown.batch)
        batch = &run->step->batch.input; /* which an earlier stage stops showing after the loss */
    if (is_model_split(&run->ranks))
        TRY(check_split_forward(hook, batch));
    TRY(shelter_logits(run));
    const rn_extent extent = rn_extent_of(batch);
    rn_tensor input = input_like(
        &run->source, (batch_spec){.count = extent.n, .shape = {extent.t, extent.h, extent.w, 0}});
    const uint64_t compute = run->clocks[CLOCK_COMPUTE]; /* this time is the hook's */

    NEED(input.data = NEW(&scratch, tensor_bytes(&input), char));
    rn_status status = copy_tensor(&run->network.backend, &input, batch);

    if (status == RN_OK)
        status = forward(run, &input, evaluation_pass, &run->extra_logits);
    pool_free(&scratch);
    run->clocks[CLOCK_COMPUTE] = compute;
    *logits = &run->extra_logits;
    return status;
}

rn_status host_rehearse(rn_hook *handle, int64_t batches, rn_callback *after_batch)
{
    run *run = run_of(handle);

    if (run->step || run->info.job != RN_JOB_TRAIN || !run->is_allocated || !after_batch)
        return fail("a rehearsal needs a callback, and a training run that is between steps");
    TRY(require_all_ranks(handle, "a rehearsal"));
    return rehearse(run, batches, (hook *)handle, after_batch);
}

static rn_status check_view(const rn_view *view)
{
    if (!(view->crop_ratio >= 0.05 && view->crop_ratio <= 1))
        return refuse("a view's crop must lie within the resized picture and be at least "
                      "0.05 of it, not %g",
                      view->crop_ratio);
    if (view->grain < 1 || MIN(view->x, view->y) < 0 || MAX(view->x, view->y) > view->grain)
        return refuse("a view needs a grain of 1 or more, and x and y from 0 to that");
    if (view->clip < 0 || view->clip >= MAX(1, view->clips))
        return refuse("a view's clip must be from 0 to one less than its clips");
    return RN_OK;
}

rn_status host_wrap_test(rn_hook *handle, const rn_view *views, int64_t count, uint64_t view_size,
                         rn_merge *merge)
{
    run *run = run_of(handle);

    TRY(require_all_ranks(handle, "wrapping the test"));
    if (run->step)
        return fail("the test step cannot be wrapped or unwrapped in the middle of a pass");
    if (run->test_wrap.count && run->test_wrap.hook != (hook *)handle)
        return refuse("hook '%s' has already wrapped the test", run->test_wrap.hook->handle.name);
    if (count < 0 || count > MAX_VIEWS || (count && !merge))
        return refuse("expected a merge function and at most %d views", MAX_VIEWS);
    NEED(run->test_wrap.views = NEW(&run->config.pool, count, rn_view));
    for (int64_t i = 0; i < count; i++) {
        rn_view *view = &run->test_wrap.views[i];

        if (!adopt_struct(view, sizeof *view, (const char *)views + (uint64_t)i * view_size,
                          view_size))
            return refuse("a view sets a field that this runner does not know");
        TRY(check_view(view));
    }
    run->test_wrap.count = count;
    run->test_wrap.merge = merge;
    run->test_wrap.hook = (hook *)handle;
    return RN_OK;
}
