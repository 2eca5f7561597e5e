#include <runner/hook.h>

typedef struct {
    double max_loss;
} state;

static const rn_option options[] = {
    RN_REAL(state, max_loss, "20", "Stop once the training loss exceeds this."),
    RN_OPTIONS_END,
};

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    const state *self = rn_state(hook);
    const double loss = rn_loss(step);

    if (loss > self->max_loss)
        rn_request_stop(hook, "loss %g is above %g", loss, self->max_loss);
    return rn_publish(hook, RN_TRAIN, "headroom", self->max_loss - loss);
}

RN_HOOK_NAMED("@NAME@", state, .summary = "Stop a diverging run.", .options = options,
              .after_train_iter = after_train_iter);
