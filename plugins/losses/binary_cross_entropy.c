/* PyTorch's BCEWithLogitsLoss, with the class weights as its pos_weight. */
#include <runner/loss.h>

static rn_status measure(rn_instance *loss, rn_loss_call *call)
{
    const double tags = (double)call->classes;

    (void)loss;
    for (int64_t c = 0; c < call->classes; c++) {
        const double present = (double)call->class_weights[c] * call->targets[c],
                     absent = 1 - call->targets[c];
        const double log_score = rn_log_sigmoid(call->logits[c]);

        call->value -= (present * log_score + absent * rn_log_sigmoid(-call->logits[c])) / tags;
        call->gradient[c] = (float)(((present + absent) * exp(log_score) - present) / tags);
    }
    return RN_OK;
}

RN_LOSS(binary_cross_entropy, 0, .summary = "The mean over the tags of each one's cross entropy.",
        .measure = measure, .tasks = RN_TASK(RN_MULTI_LABEL));
