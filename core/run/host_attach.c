/* The host's functions for attaching to the model's layers, which the hook ABI calls modules. */
#include "core/run/host.h"

typedef struct attachment {
    hook *hook;
    rn_module_callback *callback;
    int32_t position;
} attachment;

static rn_status call_attachment(void *context, rn_module_call *call)
{
    const attachment *self = context;
    const activity outer = enter_hook(self->hook, call->module);
    pool *lent = &self->hook->run->hooks.lent;
    const pool mark = *lent;
    const uint64_t started = ticks_now();
    const rn_status status = self->callback(&self->hook->handle, call);
    const uint64_t spent = ticks_now() - started;

    /* Normalising bytes is preprocessing, which a model records as such. */
    if (call->replaced && self->position != RN_BACKWARD && call->input->dtype != RN_U8 &&
        !self->hook->run->network.pass.is_further)
        record_influence(self->hook, call->training);
    pool_rewind(lent, mark);
    self->hook->ticks += spent;
    self->hook->run->network.ticks -= spent;
    return leave_plugin(outer, status);
}

rn_status host_attach(rn_hook *handle, const char *layer, int32_t position,
                      rn_module_callback *callback, int64_t *attached)
{
    network *network = &run_of(handle)->network;
    attachment *context = NEW(&network->config->pool, 1, attachment);

    NEED(context);
    if (is_model_spread(&run_of(handle)->ranks))
        TRY(require_all_ranks(handle, "attaching to a split model"));
    if (position < RN_FORWARD_PRE || position > RN_BACKWARD || !callback)
        return refuse("expected a callback and a position (valid: forward_pre, forward, backward)");
    *context = (attachment){(hook *)handle, callback, position};
    TRY(network->calls->attach(&network->model, layer, position, call_attachment, context,
                               attached));
    APPEND(&network->config->pool, context->hook->attachments, *attached);
    return RN_OK;
}

void host_detach(rn_hook *hook, int64_t attached)
{
    network *network = &run_of(hook)->network;

    network->calls->detach(&network->model, attached);
}

rn_status host_take_bytes(rn_hook *handle, int64_t attached, const double *mean, const double *std)
{
    run *run = run_of(handle);

    TRY(require_all_ranks(handle, "asking for bytes"));
    if (((hook *)handle)->created)
        return fail("bytes can only be asked for in create");
    TRY(run->source.calls->leave_as_bytes(&run->source, mean, std));
    run->network.calls->send_bytes_to(&run->network.model, attached);
    return RN_OK;
}
