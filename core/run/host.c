/* The host table, and its functions for messages, requests and scalars. */
#include "core/run/host.h"

#include <math.h>
#include <stdarg.h>

RN_PRINTF(3) static void host_log(rn_hook *hook, int32_t level, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tell_for_plugin(&run_of(hook)->config, "hook", hook->name, level, format, arguments);
    va_end(arguments);
}

static void host_request_validation(rn_hook *hook)
{
    run_of(hook)->requests.validation = true;
}

static rn_status host_request_save(rn_hook *hook, const char *name)
{
    return request_save(&run_of(hook)->requests, name);
}

RN_PRINTF(2) static void host_request_stop(rn_hook *hook, const char *format, ...)
{
    requests *requests = &run_of(hook)->requests;
    va_list arguments;

    if (*requests->stop)
        return;
    const int used = snprintf(requests->stop, sizeof requests->stop, "hook '%.64s': ", hook->name);

    va_start(arguments, format);
    vsnprintf(requests->stop + used, sizeof requests->stop - (size_t)used, format, arguments);
    va_end(arguments);
}

static void host_scale_rate(rn_hook *hook, double factor)
{
    double *product = &run_of(hook)->progress.rate_factor;

    if (factor >= 0 && isfinite(*product * factor))
        *product *= factor;
    else
        host_log(hook, RN_WARNING, "the rate cannot be scaled by %g", factor);
}

static double host_loss(const rn_step *public)
{
    float loss = NAN;
    const rn_tensor target = rn_vector(&loss, RN_F32, 1);

    if (public->loss)
        copy_tensor(&((const step *)public)->run->network.backend, &target, public->loss);
    return loss;
}

static publisher as_publisher(rn_hook *handle)
{
    return (publisher){handle->name, ((hook *)handle)->calls};
}

static rn_status host_declare(rn_hook *hook, int32_t phase, const char *name, int32_t better)
{
    if (better < 0 || (better & ~RN_GIVES_WAY) > RN_TIMING)
        return fail("a scalar is RN_NEITHER, RN_GREATER, RN_LESS or RN_TIMING");
    return declare_scalar(&run_of(hook)->scalars, as_publisher(hook), phase, name, better);
}

static rn_status host_publish(rn_hook *hook, int32_t phase, const char *name, double value)
{
    run *run = run_of(hook);

    return set_scalar(
        &run->scalars, as_publisher(hook),
        (rn_scalar){.name = name, .phase = phase, .value = value, .iter = run->progress.at.iter});
}

static rn_status host_publish_table(rn_hook *hook, const char *name, const char *json)
{
    return set_table(&run_of(hook)->scalars, as_publisher(hook), name, json);
}

static rn_status host_watch(rn_hook *hook, int32_t phase, const char *name, const rn_scalar **found)
{
    run *run = run_of(hook);
    rn_scalar *scalar;

    TRY(require_scalar(&run->scalars, phase, name, &scalar));
    *found = scalar;
    return RN_OK;
}

static const rn_scalar *host_scalar_at(rn_hook *hook, int64_t position)
{
    const scalars *all = &run_of(hook)->scalars;

    return (size_t)position < all->list.count ? all->list.items[position] : NULL;
}

static const char *host_time_spent(rn_hook *handle, int64_t position, double *seconds)
{
    static const char *const names[] = {"data", "compute", "saving"};
    run *run = run_of(handle);
    const uint64_t ticks[] = {run->clocks.data, run->network.ticks, run->clocks.saving};
    const size_t place = (size_t)position;

    run->hooks.timed = true;
    if (place >= COUNT(names) + run->hooks.all.count)
        return NULL;
    const hook *hook = place < COUNT(names) ? NULL : &run->hooks.all.items[place - COUNT(names)];

    *seconds = seconds_in(&run->clocks, hook ? hook->ticks : ticks[place]);
    return hook ? hook->handle.name : names[place];
}

static const void *host_extension(rn_hook *hook, const char *name)
{
    const struct {
        const char *name;
        const void *table;
    } extensions[] = {
        {RN_SCORES, &scores_extension},
        {RN_NETWORK, &network_extension},
        {RN_MODELS, &models_extension},
        {RN_ANSWERS, &answers_extension},
        {RN_CONFIG, &run_of(hook)->config.lookup},
        {RN_FOLDER, run_of(hook)->store.calls->for_hooks},
    };

    for (size_t i = 0; i < COUNT(extensions); i++)
        if (same(name, extensions[i].name))
            return extensions[i].table;
    return NULL;
}

const rn_hook_host hook_host = {
    .size = sizeof hook_host,
    .explain = explain,
    .log = host_log,
    .request_validation = host_request_validation,
    .request_save = host_request_save,
    .request_stop = host_request_stop,
    .scale_rate = host_scale_rate,
    .loss = host_loss,
    .declare = host_declare,
    .publish = host_publish,
    .publish_table = host_publish_table,
    .watch = host_watch,
    .scalar_at = host_scalar_at,
    .time_spent = host_time_spent,
    .sum_over = host_sum_over,
    .gather = host_gather,
    .weight_at = host_weight_at,
    .new_tensor = host_new_tensor,
    .copy = host_copy,
    .fetch = host_fetch,
    .blend = host_blend,
    .swap = host_swap,
    .normalize = host_normalize,
    .keep = host_keep,
    .keep_in_place_of = host_keep_in_place_of,
    .saved = host_saved,
    .soft_labels = host_soft_labels,
    .sample_path = host_sample_path,
    .sample_pixels = host_sample_pixels,
    .forward = host_forward,
    .rehearse = host_rehearse,
    .wrap_test = host_wrap_test,
    .attach = host_attach,
    .detach = host_detach,
    .take_bytes = host_take_bytes,
    .extension = host_extension,
};
