/* Lin's focal loss, over a softmax: each class's term of the cross entropy is multiplied by
 * (1 - score) to the power of gamma, so that samples which are already right count for little.
 * The paper's alpha is train.class_weights. */
#include <runner/loss.h>

typedef struct {
    double gamma;
} focal;

static const rn_option options[] = {
    RN_REAL(focal, gamma, "2", "How much less an easy sample counts; 0 is cross entropy.",
            .range = "[0, inf)"),
    RN_OPTIONS_END,
};

static rn_status measure(rn_instance *loss, rn_loss_call *call)
{
    const focal *self = rn_state(loss);
    const double log_total = rn_log_sum_exp(call->logits, call->classes);
    double all_pulls = 0;

    for (int64_t c = 0; c < call->classes; c++) {
        if (call->targets[c] == 0)
            continue;
        const double surprise = log_total - call->logits[c], doubt = -expm1(-surprise);
        const double weight = call->class_weights[c] * call->targets[c] * pow(doubt, self->gamma);
        /* The term's derivative by the surprise. Surprise over doubt tends to 1 as both vanish. */
        const double pull =
            weight * (1 + self->gamma * exp(-surprise) * (doubt > 0 ? surprise / doubt : 1));

        call->value += weight * surprise;
        call->gradient[c] = (float)-pull;
        all_pulls += pull;
    }
    for (int64_t c = 0; c < call->classes; c++)
        call->gradient[c] += (float)(all_pulls * exp(call->logits[c] - log_total));
    return RN_OK;
}

RN_LOSS(focal, sizeof(focal), .summary = "Cross entropy in which easy samples count for less.",
        .options = options, .measure = measure);
