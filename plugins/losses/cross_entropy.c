/* PyTorch's cross entropy. */
#include <runner/loss.h>

static rn_status measure(rn_instance *loss, rn_loss_call *call)
{
    const double log_total = rn_log_sum_exp(call->logits, call->classes);
    double shares = 0;

    (void)loss;
    for (int64_t c = 0; c < call->classes; c++)
        shares += (double)call->class_weights[c] * call->targets[c];
    for (int64_t c = 0; c < call->classes; c++) {
        const double share = (double)call->class_weights[c] * call->targets[c];
        const double log_score = call->logits[c] - log_total;

        call->value -= share * log_score;
        call->gradient[c] = (float)(shares * exp(log_score) - share);
    }
    return RN_OK;
}

RN_LOSS(cross_entropy, 0, .summary = "The cross entropy of the logits' softmax.",
        .measure = measure, .kernel = RN_CROSS_ENTROPY_KERNEL);
