/* The host's functions for samples and the model. */
#include "core/run/host.h"

#include "core/run/targets.h"

rn_status host_soft_labels(rn_hook *hook, float **targets)
{
    step *step = run_of(hook)->step;

    if (!step || step->public.phase != RN_TRAIN || step->public.loss)
        return fail("soft labels can only be set at before_train_iter");
    TRY(require_task_known(hook));
    TRY(require_all_ranks(hook, "setting soft labels"));
    TRY(make_soft_labels(step));
    *targets = step->soft_labels;
    return RN_OK;
}

static bool has_sample(rn_hook *hook, int32_t phase, int64_t sample)
{
    return phase >= RN_TRAIN && phase <= RN_TEST && sample >= 0 &&
           sample < run_of(hook)->source.splits[phase].count;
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

    TRY(require_task_known(handle));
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

static rn_status host_logits_for(rn_hook *hook, const double *log_scores, float *logits)
{
    network *network = &run_of(hook)->network;

    return network->calls->logits_for(&network->model, log_scores, logits);
}

static void host_offer_held_out(rn_hook *hook, const rn_held_out *answers)
{
    run_of(hook)->holdings.held_out = answers;
}

static const rn_held_out *host_held_out(rn_hook *hook)
{
    return run_of(hook)->holdings.held_out;
}

static void host_offer_held_out_values(rn_hook *hook, const float *values)
{
    run_of(hook)->holdings.held_out_values = values;
}

static const float *host_held_out_values(rn_hook *hook)
{
    return run_of(hook)->holdings.held_out_values;
}

static const double *host_values(rn_hook *hook, const float *logits)
{
    double *values = run_of(hook)->holdings.log_scores;

    host_log_scores(hook, logits);
    for (int64_t c = 0; c < hook->run->classes; c++)
        values[c] = value_of(hook->run, c, values[c]);
    return values;
}

static void host_set_thresholds(rn_hook *hook, const double *thresholds)
{
    if (hook->run->thresholds)
        memmove(run_of(hook)->progress.thresholds, thresholds,
                (size_t)hook->run->classes * sizeof *thresholds);
}

const rn_scores scores_extension = {host_log_scores,
                                    host_logits_for,
                                    host_offer_held_out,
                                    host_held_out,
                                    host_offer_held_out_values,
                                    host_held_out_values,
                                    host_values,
                                    host_set_thresholds};
