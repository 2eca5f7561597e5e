/* Makes further passes and checks them, or raises a signal at some step. */
#include <runner/network.h>

#include <math.h>
#include <signal.h>
#include <stdlib.h>

typedef struct {
    int64_t signal_at;
    bool slopes, repeats, draws, watches;
} passer;

static const rn_option options[] = {
    RN_INT(passer, signal_at, "-1", "Raise SIGTERM once so many steps are made."),
    RN_BOOL(passer, slopes, "no", "Compare the batch's gradient with a finite difference."),
    RN_BOOL(passer, repeats, "no", "Replace each gradient by that of a further pass."),
    RN_BOOL(passer, draws, "no", "Log a logit of two passes, and of two with new draws."),
    RN_BOOL(passer, watches, "no", "Make a pass on zeros, and log what a term of the loss sees."),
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

static rn_status show_draws(rn_hook *hook, const rn_step *step)
{
    const rn_tensor *there;
    rn_tensor logits;

    for (int i = 0; i < 4; i++) {
        RN_TRY(
            rn_begin_pass(hook, step->batch, RN_AS_TRAINING | (i < 2 ? 0 : RN_NEW_DRAWS), &there));
        RN_TRY(rn_fetch(hook, there, RN_F32, &logits));
        rn_log(hook, RN_INFO, "pass %d gave %f", i, *(float *)logits.data);
    }
    return RN_OK;
}

static rn_status after_test_iter(rn_hook *hook, const rn_step *step)
{
    return ((passer *)rn_state(hook))->draws ? show_draws(hook, step) : compare_slopes(hook, step);
}

static rn_status watch(rn_hook *hook, const rn_step *step, rn_loss_term *term)
{
    rn_tensor batch;

    RN_TRY(rn_fetch(hook, step->batch, RN_F32, &batch));
    rn_log(hook, RN_INFO, "the %s pass has %s", term->is_further ? "further" : "step's",
           *(float *)batch.data == 0 ? "zeros" : "pictures");
    return RN_OK;
}

static rn_status create(rn_hook *hook)
{
    return ((passer *)rn_state(hook))->watches ? rn_add_loss_term(hook, 0, watch) : RN_OK;
}

static rn_status pass_zeros(rn_hook *hook, const rn_step *step)
{
    const rn_tensor *zeros, *logits;

    RN_TRY(rn_new_tensor(hook, step->batch, &zeros));
    RN_TRY(rn_begin_pass(hook, zeros, RN_AS_TRAINING, &logits));
    return rn_end_pass(hook, NULL, NULL, NULL);
}

static rn_status repeat(rn_hook *hook, const rn_step *step)
{
    const rn_weight *weight;
    const rn_tensor *logits;

    if (((passer *)rn_state(hook))->watches)
        return pass_zeros(hook, step);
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
        .create = create, .after_test_iter = after_test_iter);
