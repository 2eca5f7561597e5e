/* Lin's focal loss, over a softmax or over each tag's sigmoid: each term of the cross entropy is
 * multiplied by (1 - score) to the power of gamma, so that samples which are already right count
 * for little. The paper's alpha is train.class_weights. */
#include <runner/loss.h>

typedef struct {
    double gamma;
} focal;

static const rn_option options[] = {
    RN_REAL(focal, gamma, "2", "How much less an easy sample counts; 0 is cross entropy.",
            .range = "[0, inf)"),
    RN_OPTIONS_END,
};

/* Adds one term, whose score is exp(-surprise). Returns its derivative by the surprise. */
static double add_term(const focal *self, rn_loss_call *call, double share, double surprise)
{
    const double doubt = -expm1(-surprise), weight = share * pow(doubt, self->gamma);

    call->value += weight * surprise;
    /* Surprise over doubt tends to 1 as both vanish. */
    return weight * (1 + self->gamma * exp(-surprise) * (doubt > 0 ? surprise / doubt : 1));
}

static void measure_tags(const focal *self, rn_loss_call *call)
{
    const double tags = (double)call->classes;

    for (int64_t c = 0; c < call->classes; c++) {
        const double present = (double)call->class_weights[c] * call->targets[c] / tags;
        const double absent = (1 - call->targets[c]) / tags;
        const double log_yes = rn_log_sigmoid(call->logits[c]);
        const double log_no = rn_log_sigmoid(-call->logits[c]);
        const double up = add_term(self, call, present, -log_yes) * exp(log_no);
        const double down = add_term(self, call, absent, -log_no) * exp(log_yes);

        call->gradient[c] = (float)(down - up);
    }
}

static void measure_classes(const focal *self, rn_loss_call *call)
{
    const double log_total = rn_log_sum_exp(call->logits, call->classes);
    double all_pulls = 0;

    for (int64_t c = 0; c < call->classes; c++) {
        if (call->targets[c] == 0)
            continue;
        const double pull = add_term(self, call, call->class_weights[c] * call->targets[c],
                                     log_total - call->logits[c]);

        call->gradient[c] = (float)-pull;
        all_pulls += pull;
    }
    for (int64_t c = 0; c < call->classes; c++)
        call->gradient[c] += (float)(all_pulls * exp(call->logits[c] - log_total));
}

static rn_status measure(rn_instance *loss, rn_loss_call *call)
{
    (loss->run->task == RN_MULTI_LABEL ? measure_tags : measure_classes)(rn_state(loss), call);
    return RN_OK;
}

RN_LOSS(focal, sizeof(focal), .summary = "Cross entropy in which easy samples count for less.",
        .options = options, .measure = measure,
        .tasks = RN_TASK(RN_SINGLE_LABEL) | RN_TASK(RN_MULTI_LABEL));
