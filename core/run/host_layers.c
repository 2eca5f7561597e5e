/* The host's functions for single layers, and the table of <runner/network.h>. */
#include "core/run/host.h"

#define FREEZING_STATE "frozen layers"

/* Checkpoints hold these numbers. */
enum { UNTOUCHED, FROZEN, THAWED };

static const rn_layer_info *host_layer_at(rn_hook *hook, int64_t position)
{
    network *network = &run_of(hook)->network;

    return network->calls->layer(&network->model, position);
}

/* What a hook has frozen is kept as its own state, so that it goes when the hook does. */
static rn_status keep_freezing(hook *hook, rn_tensor *kept)
{
    int64_t layers = 0;

    while (host_layer_at(&hook->handle, layers))
        layers++;
    NEED(hook->freezing = NEW(&hook->run->config.pool, layers, uint8_t));
    *kept = rn_vector(hook->freezing, RN_U8, layers);
    return host_keep(&hook->handle, FREEZING_STATE, kept);
}

static rn_status check_can_thaw(rn_hook *hook, const char *name, rn_span layers)
{
    bool has_weights = false;

    for (int64_t i = layers.first; i < layers.first + layers.count; i++) {
        const rn_layer_info *layer = host_layer_at(hook, i);

        if (layer->has_weights && !layer->is_frozen)
            return RN_OK;
        has_weights |= layer->has_weights;
    }
    return has_weights
               ? refuse("model.freeze holds '%s' for the whole run, so no hook can unfreeze it",
                        name)
               : RN_OK;
}

static rn_status host_freeze(rn_hook *handle, const char *name, int32_t frozen)
{
    hook *hook = (struct hook *)handle;
    network *network = &hook->run->network;
    rn_tensor unused;
    rn_span layers;

    TRY(require_all_ranks(handle, "freezing"));
    TRY(require_idle_model(handle, "freezing"));
    TRY(network->calls->find_layers(&network->model, name, &layers));
    if (!network->spec.trains)
        return RN_OK;
    if (hook->run->step && hook->run->step->awaits_update)
        return fail("freezing cannot change between a backward pass and its update");
    if (!frozen)
        TRY(check_can_thaw(handle, name, layers));
    if (!hook->freezing)
        TRY(keep_freezing(hook, &unused));
    for (int64_t i = layers.first; i < layers.first + layers.count; i++) {
        EACH(other, hook->run->hooks.all) /* only the latest request is to be restored */
            if (other->freezing)
                other->freezing[i] = UNTOUCHED;
        hook->freezing[i] = frozen ? FROZEN : THAWED;
        network->calls->freeze(&network->model, i, frozen);
    }
    return RN_OK;
}

rn_status restore_freezing(run *run)
{
    EACH(hook, run->hooks.all) {
        const rn_tensor *saved =
            hook->handle.saved_version < 0 ? NULL : host_saved(&hook->handle, FREEZING_STATE);
        rn_tensor kept;

        if (!saved)
            continue;
        TRY(keep_freezing(hook, &kept));
        TRY(copy_tensor(&run->network.backend, &kept, saved));
        for (int64_t i = 0; i < kept.shape[0]; i++)
            if (hook->freezing[i] != UNTOUCHED)
                run->network.calls->freeze(&run->network.model, i, hook->freezing[i] == FROZEN);
    }
    return RN_OK;
}

static rn_status host_restart_optimizer(rn_hook *hook)
{
    run *run = run_of(hook);

    TRY(require_all_ranks(hook, "restarting the optimizer"));
    if (run->step || !run->network.spec.trains)
        return fail("the optimizer is restarted between the steps of a training");
    run->network.calls->restart_optimizer(&run->network.model, run->progress.updates);
    return RN_OK;
}

static rn_status host_start_after(rn_hook *hook, const char *name, const rn_tensor **output)
{
    run *run = run_of(hook);
    network *network = &run->network;
    step *step = run->step;
    rn_span layers;

    TRY(require_one_stage(hook, "skipping layers"));
    if (!step || step->public.logits || step->start || step->public.phase == RN_TEST ||
        network->is_running)
        return fail("one hook may skip layers, at before_train_iter or before_val_iter");
    TRY(network->calls->find_layers(&network->model, name, &layers));
    TRY(network->calls->plan_start(&network->model, layers.first + layers.count, &step->batch.input,
                                   &step->start_values));
    NEED(step->start_values.data = NEW(&step->memory, rn_elements(&step->start_values), float));
    step->start = layers.first + layers.count;
    *output = &step->start_values;
    return RN_OK;
}

static rn_status host_visit(rn_hook *handle, int32_t phase, int64_t batch, rn_callback *callback,
                            int32_t *finished)
{
    run *run = run_of(handle);

    TRY(require_all_ranks(handle, "a visit to the samples"));
    TRY(require_idle_model(handle, "a visit to the samples"));
    if (run->step || (phase != RN_TRAIN && phase != RN_VAL) || batch < 1 || !callback)
        return fail(
            "a visit is made between steps, to RN_TRAIN or RN_VAL, with a batch and a callback");
    return visit(run, phase, MIN(batch, MAX(1, run->info.samples[phase])), (hook *)handle, callback,
                 finished);
}

static rn_status host_sample_input(rn_hook *hook, int32_t phase, int64_t sample, rn_tensor *batch)
{
    run *run = run_of(hook);
    rn_pixels pixels;

    TRY(rn_sample_pixels(hook, phase, sample, &pixels));
    *batch = input_like(&run->source, standard_spec(&run->source, 1));
    NEED(batch->data = NEW(&run->hooks.lent, tensor_bytes(batch), char));
    return run->source.calls->load_pixels(&run->source, &pixels, batch->data);
}

const rn_network network_extension = {
    host_layer_at,   host_freeze,      host_begin_pass, host_end_pass,     host_add_loss_term,
    host_forward_to, host_start_after, host_visit,      host_sample_input, host_restart_optimizer};
