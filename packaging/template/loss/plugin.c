/* Poly-1: the cross entropy, plus epsilon times the probability that goes to wrong classes. */
#include <runner/loss.h>

typedef struct {
    double epsilon;
} state;

static const rn_option options[] = {
    RN_REAL(state, epsilon, "1", "The weight of the second term.", .range = "[-1, inf)"),
    RN_OPTIONS_END,
};

static rn_status measure(rn_instance *loss, rn_loss_call *call)
{
    const state *self = rn_state(loss);
    const double normalizer = rn_log_sum_exp(call->logits, call->classes);
    double total = 0, right = 0;

    for (int64_t i = 0; i < call->classes; i++) {
        const double target = call->class_weights[i] * call->targets[i];

        call->value -= target * (call->logits[i] - normalizer);
        total += target;
        right += target * exp(call->logits[i] - normalizer);
    }
    call->value += self->epsilon * (total - right);
    for (int64_t i = 0; i < call->classes; i++) {
        const double target = call->class_weights[i] * call->targets[i];
        const double score = exp(call->logits[i] - normalizer);

        call->gradient[i] =
            (float)(total * score - target + self->epsilon * score * (right - target));
    }
    return RN_OK;
}

RN_LOSS(THE_NAME, sizeof(state), .summary = "Cross entropy with a first polynomial term.",
        .options = options, .measure = measure);
