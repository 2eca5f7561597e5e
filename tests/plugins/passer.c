/* Makes further passes and checks them, or raises a signal at some step. */
#include <runner/network.h>

#include <math.h>
#include <signal.h>
#include <stdlib.h>

typedef struct {
    int64_t signal_at;
    bool slopes, repeats;
} passer;

static const rn_option options[] = {
    RN_INT(passer, signal_at, "-1", "Raise SIGTERM once so many steps are made."),
    RN_BOOL(passer, slopes, "no", "Compare the batch's gradient with a finite difference."),
    RN_BOOL(passer, repeats, "no", "Replace each gradient by that of a further pass."),
    RN_OPTIONS_END,
};

static rn_status signal_if_due(rn_hook *hook, const rn_step *step)
{
    if (step->iter + (step->batch != NULL) == ((passer *)rn_state(hook))->signal_at)
        raise(SIGTERM);
    return RN_OK;
}

static rn_status loss_at(rn_hook *hook, const rn_tensor *batch, const rn_tensor *direction,
                         double distance, double *loss)
{
    const rn_tensor *logits;
    rn_tensor moved;

    RN_TRY(rn_fetch(hook, batch, RN_F32, &moved));
    for (int64_t i = 0; i < rn_elements(batch); i++)
        ((float *)moved.data)[i] += (float)distance * ((float *)direction->data)[i];
    RN_TRY(rn_begin_pass(hook, &moved, 0, &logits));
    return rn_end_pass(hook, NULL, loss, NULL);
}

/* Along the gradient, the loss rises by its squared length. */
static rn_status compare_slopes(rn_hook *hook, const rn_step *step)
{
    const rn_tensor *logits, *there;
    double squares = 0, above, below;
    rn_tensor gradient;

    if (!((passer *)rn_state(hook))->slopes)
        return RN_OK;
    RN_TRY(rn_begin_pass(hook, step->batch, RN_TO_INPUT, &logits));
    RN_TRY(rn_end_pass(hook, NULL, NULL, &there));
    RN_TRY(rn_fetch(hook, there, RN_F32, &gradient));
    for (int64_t i = 0; i < rn_elements(&gradient); i++)
        squares += pow(((float *)gradient.data)[i], 2);
    const double distance = 0.02 / sqrt(squares);

    RN_TRY(loss_at(hook, step->batch, &gradient, distance, &above));
    RN_TRY(loss_at(hook, step->batch, &gradient, -distance, &below));
    rn_log(hook, RN_INFO, "slope ratio %f", (above - below) / (2 * distance) / squares);
    return RN_OK;
}

static rn_status repeat(rn_hook *hook, const rn_step *step)
{
    const rn_weight *weight;
    const rn_tensor *logits;

    if (!((passer *)rn_state(hook))->repeats)
        return RN_OK;
    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        if (weight->gradient)
            RN_TRY(rn_blend(hook, weight->gradient, 0, weight->gradient, 0));
    RN_TRY(rn_begin_pass(hook, step->batch, RN_AS_TRAINING | RN_TO_WEIGHTS, &logits));
    return rn_end_pass(hook, NULL, NULL, NULL);
}

RN_HOOK(passer, .summary = "Try further passes.", .options = options, .priority = "highest",
        .before_train = signal_if_due, .after_backward = repeat, .after_train_iter = signal_if_due,
        .after_test_iter = compare_slopes);
