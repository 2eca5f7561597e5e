/* A module hook that logs the sum of each tensor it is shown, and can scale the one it may replace.
 */
#include <runner/hook.h>

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *hooked_module;
    int32_t hook_pos;
    double scale;
    int64_t detach_after, handle;
} tap;

static const rn_option options[] = {
    RN_TEXT(tap, hooked_module, "backbone", "Where."),
    RN_CHOICE(tap, hook_pos, "forward_pre", "When.", .choices = RN_POSITIONS),
    RN_REAL(tap, scale, "", "Replace the tensor by this multiple of it."),
    RN_INT(tap, detach_after, "0", "Detach after this step."),
    RN_OPTIONS_END,
};

static rn_status show(rn_hook *hook, const char *role, const rn_tensor *tensor)
{
    if (!tensor)
        return RN_OK;
    float *values = calloc((size_t)rn_elements(tensor), sizeof *values);
    const rn_status status = values ? rn_read(hook, tensor, values) : RN_FAILED;
    double total = 0;

    for (int64_t i = 0; status == RN_OK && i < rn_elements(tensor); i++)
        total += fabsf(values[i]);
    rn_log(hook, RN_INFO, "%s.%s.channels=%d %s.%s.sum=%.9g", hook->name, role,
           (int)tensor->shape[1], hook->name, role, total);
    free(values);
    return status;
}

static rn_status on_call(rn_hook *hook, rn_module_call *call)
{
    const tap *self = rn_state(hook);
    const rn_tensor *replaceable[] = {call->input, call->output, call->input_gradient};

    RN_TRY(show(hook, "input", call->input));
    RN_TRY(show(hook, "output", call->output));
    RN_TRY(show(hook, "input_gradient", call->input_gradient));
    RN_TRY(show(hook, "output_gradient", call->output_gradient));
    call->replaced = !isnan(self->scale);
    return call->replaced
               ? rn_blend(hook, call->replacement, 0, replaceable[self->hook_pos], self->scale)
               : RN_OK;
}

static rn_status create(rn_hook *hook)
{
    tap *self = rn_state(hook);

    return rn_attach(hook, self->hooked_module, self->hook_pos, on_call, &self->handle);
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    const tap *self = rn_state(hook);

    if (self->detach_after && step->iter + 1 >= self->detach_after)
        rn_detach(hook, self->handle);
    return RN_OK;
}

RN_HOOK(tap, .summary = "Watch a module.", .options = options, .create = create,
        .after_train_iter = after_train_iter);
