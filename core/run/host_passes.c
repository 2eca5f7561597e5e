/* The host's functions for the passes that hooks make, and for their terms of the loss. */
#include "core/run/host.h"

#include <runner/private/extent.h>

#include <math.h>

enum { ALL_AIMS = RN_AS_TRAINING | RN_TO_WEIGHTS | RN_TO_INPUT | RN_NEW_DRAWS };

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

rn_status copy_as_input(run *run, pool *memory, const rn_tensor *batch, rn_tensor *input)
{
    TRY(check_tensor(batch));
    if (batch->rank != run->info.batch_axes || batch->shape[1] != run->info.channels ||
        (rn_elements(batch) == 0 && batch->shape[0] != 0))
        return fail("a forward pass takes a tensor like the batch, not %s", shape_of(batch).text);
    if (run->step && batch == &run->step->input)
        batch = &run->step->batch.input; /* which an earlier stage stops showing after the loss */
    const rn_extent extent = rn_extent_of(batch);

    *input = input_like(
        &run->source, (batch_spec){.count = extent.n, .shape = {extent.t, extent.h, extent.w, 0}});
    NEED(input->data = NEW(memory, tensor_bytes(input), char));
    return copy_tensor(&run->network.backend, input, batch);
}

/* Where this rank's samples stand among those of all. */
static rn_status place_samples(run *run, int64_t count, rn_pass *pass)
{
    const rn_group *data = &run->ranks.layout.data;
    int64_t *counts = NEW(&run->holdings.pass_memory, data->size, int64_t);

    NEED(counts);
    rn_share(data, count, counts);
    for (int rank = 0; rank < data->size; rank++) {
        pass->first += rank < data->rank ? counts[rank] : 0;
        pass->total += counts[rank];
    }
    return RN_OK;
}

static rn_status run_pass(rn_hook *hook, const rn_tensor *batch, rn_pass pass,
                          const rn_tensor **output)
{
    run *run = run_of(hook);
    const uint64_t compute = run->network.ticks; /* this time is the hook's */
    rn_tensor input;

    TRY(require_idle_model(hook, "a forward pass"));
    pool_free(&run->holdings.pass_memory);
    TRY(copy_as_input(run, &run->holdings.pass_memory, batch, &input));
    if (is_model_spread(&run->ranks))
        TRY(check_spread_forward(hook, &input));
    if (pass.aims & (RN_AS_TRAINING | RN_TO_WEIGHTS))
        TRY(place_samples(run, input.shape[0], &pass));
    TRY(shelter_logits(run));
    const rn_status status = network_forward(&run->network, &input, pass, &run->holdings.logits);

    run->network.ticks = compute;
    run->holdings.pass_batch = input;
    *output = &run->holdings.logits;
    return status;
}

rn_status host_forward(rn_hook *hook, const rn_tensor *batch, const rn_tensor **logits)
{
    TRY(require_task_known(hook));
    return run_pass(hook, batch, evaluation_pass, logits);
}

rn_status host_forward_to(rn_hook *hook, const rn_tensor *batch, const char *layer,
                          const rn_tensor **output)
{
    network *network = &run_of(hook)->network;
    rn_span layers;

    TRY(require_one_stage(hook, "a pass that stops at a layer"));
    TRY(network->calls->find_layers(&network->model, layer, &layers));
    return run_pass(hook, batch, (rn_pass){.stop = layers.first + layers.count}, output);
}

/* Layers key their draws by the step's number, so the pass gets one that no step has. */
static rn_status draw_anew(run *run, uint32_t aims, rn_pass *pass)
{
    step *step = run->step;

    if (!step || !(aims & RN_AS_TRAINING))
        return fail("RN_NEW_DRAWS goes with RN_AS_TRAINING, during a step");
    const uint64_t batch = rn_scramble((uint64_t)step->public.iter) + (uint64_t)step->public.index;

    pass->step = (int64_t)(rn_scramble(rn_scramble(batch) + ++step->new_draws) >> 2 | 1ULL << 61);
    return RN_OK;
}

rn_status host_begin_pass(rn_hook *hook, const rn_tensor *batch, uint32_t aims,
                          const rn_tensor **logits)
{
    run *run = run_of(hook);
    const bool is_training_step =
        run->network.spec.trains && run->step && run->step->public.phase == RN_TRAIN;
    rn_pass pass = {.purpose = RN_LEARN, .splits = 1};

    if (aims & ~(uint32_t)ALL_AIMS)
        return fail("a pass has an unknown purpose");
    /* Checkpoints hold gradients only in the middle of an accumulation. */
    if ((aims & RN_TO_WEIGHTS) &&
        !(is_training_step && (!run->step->public.logits || run->progress.accumulated)))
        return fail("RN_TO_WEIGHTS is for a training step that has not made its update yet");
    if (aims & (RN_AS_TRAINING | RN_TO_WEIGHTS))
        TRY(require_all_ranks(hook, "a pass as in training, or to the weights,"));
    if (aims & RN_TO_INPUT)
        TRY(require_one_stage(hook, "the batch's gradient"));
    if ((aims & RN_TO_INPUT) &&
        input_like(&run->source, standard_spec(&run->source, 1)).dtype != RN_F32)
        return refuse("a batch of bytes has no gradient; switch off the hook that normalises it");
    if ((aims & RN_AS_TRAINING) && is_training_step)
        pass = pass_at(&run->timeline, run->progress.at);
    if (aims & RN_NEW_DRAWS)
        TRY(draw_anew(run, aims, &pass));
    pass.is_further = true;
    pass.aims = aims;
    pass.has_added_loss = run->holdings.terms.count && is_training_step;
    return run_pass(hook, batch, pass, logits);
}

static rn_status give_gradient(run *run, const rn_tensor *given, rn_tensor *loss)
{
    network *network = &run->network;
    rn_tensor gradient = rn_array(NULL, RN_F32, 2, run->holdings.logits.shape);

    TRY(check_tensor(given));
    if (!same_shape(given, &gradient))
        return fail("expected the gradient of logits of %s, not of %s", shape_of(&gradient).text,
                    shape_of(given).text);
    NEED(gradient.data = NEW(&run->holdings.pass_memory, rn_elements(given), float));
    TRY(copy_tensor(&network->backend, &gradient, given));
    return network->calls->loss(&network->model,
                                &(rn_loss_request){.added_gradient = gradient.data}, loss);
}

static rn_status go_back(run *run, const rn_tensor *logit_gradient, double *loss)
{
    rn_tensor value;

    if (!logit_gradient && (!run->step || run->job.kind == RN_JOB_PREDICT || !run->info.classes ||
                            run->step->batch.count != run->holdings.pass_batch.shape[0]))
        return fail("the run's loss needs a step's labels, and a pass over as many samples");
    TRY(logit_gradient ? give_gradient(run, logit_gradient, &value)
                       : find_loss(run->step, &run->holdings.logits, &value));
    TRY(network_backward(&run->network, &run->holdings.batch_gradient));
    if (!loss)
        return RN_OK;
    const rn_tensor wanted = rn_vector(loss, RN_F64, 1);

    *loss = NAN;
    return logit_gradient ? RN_OK : copy_tensor(&run->network.backend, &wanted, &value);
}

rn_status host_end_pass(rn_hook *hook, const rn_tensor *logit_gradient, double *loss,
                        const rn_tensor **batch_gradient)
{
    run *run = run_of(hook);
    const uint64_t compute = run->network.ticks;

    TRY(require_idle_model(hook, "a backward pass"));
    if (!run->network.pass.is_further)
        return fail("rn_end_pass must follow rn_begin_pass, with no other pass between them");
    if (batch_gradient && !(run->network.pass.aims & RN_TO_INPUT))
        return fail("the batch's gradient needs RN_TO_INPUT");
    const rn_status status = go_back(run, logit_gradient, loss);

    run->network.pass = evaluation_pass;
    run->network.ticks = compute;
    if (batch_gradient)
        *batch_gradient = &run->holdings.batch_gradient;
    return status;
}

rn_status host_add_loss_term(rn_hook *handle, double share, rn_term_callback *callback)
{
    run *run = run_of(handle);

    TRY(require_all_ranks(handle, "a term of the loss"));
    if (((hook *)handle)->created || !callback || !(share >= 0 && share <= 1))
        return fail(
            "a term of the loss is added in create, with a callback and a share from 0 to 1");
    APPEND(&run->config.pool, run->holdings.terms, (loss_term){(hook *)handle, callback, share});
    return RN_OK;
}
