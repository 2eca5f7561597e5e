/* The contract of <runner/loss.h>. */
#include "core/cli/plugin/check/rig.h"

/* Each bit of a case's number turns something on, and the rest of it is the label. */
enum { TRAINING = 1, SMOOTHED = 2, WEIGHTED = 4, CONFIDENT = 8, VARIANTS = 16 };
enum { CLASSES = TRIAL_CLASSES, CASES = VARIANTS * CLASSES };

typedef struct loss_case {
    rig *rig;
    fences fences;
    float *logits, *targets, *class_weights;
    rn_loss_call call;
} loss_case;

static rn_status open_loss_case(loss_case *self, rig *rig, int64_t number)
{
    const int32_t label = (int32_t)(number / VARIANTS);
    rn_random random = rn_random_for(0, "loss", number, 0);
    float *gradient;

    *self = (loss_case){.rig = rig};
    NEED((self->logits = FLOATS(&self->fences, "the logits", CLASSES)) &&
         (self->targets = FLOATS(&self->fences, "the targets", CLASSES)) &&
         (self->class_weights = FLOATS(&self->fences, "the class weights", CLASSES)) &&
         (gradient = FLOATS(&self->fences, "the gradient", CLASSES)));
    fill_normal(self->logits, CLASSES, &random, number & CONFIDENT ? 3 : 1);
    for (int i = 0; i < CLASSES; i++) {
        self->targets[i] =
            number & SMOOTHED ? 0.3f / CLASSES + 0.7f * (float)(i == label) : (float)(i == label);
        if (rig->info.task == RN_REGRESSION)
            fill_normal(&self->targets[i], 1, &random, 1);
        self->class_weights[i] = number & WEIGHTED && number & TRAINING ? 0.5f + (float)i : 1;
    }
    self->call = (rn_loss_call){.size = sizeof self->call,
                                .classes = CLASSES,
                                .logits = self->logits,
                                .targets = self->targets,
                                .class_weights = self->class_weights,
                                .label = rig->info.task == RN_SINGLE_LABEL ? label : 0,
                                .training = number & TRAINING,
                                .gradient = gradient};
    return RN_OK;
}

static rn_status measure(void *context, double *value)
{
    loss_case *self = context;

    self->call.value = 0;
    fill_with(self->call.gradient, CLASSES, 0);
    TRY(CALL(self->rig, loss, measure, &self->call));
    *value = self->call.value;
    return check_fences(&self->fences);
}

static rn_status ask_for_loss(const questions *self, int64_t number, int round, uint64_t *digest)
{
    loss_case one;
    double value;

    (void)round;
    TRY(open_loss_case(&one, self->rig, number));
    TRY(measure(&one, &value));
    if (!isfinite(value) || !are_finite(one.call.gradient, CLASSES))
        return fail("its value or its gradient is not finite");
    *digest =
        digest_of(digest_of(0, &value, sizeof value), one.call.gradient, sizeof(float[CLASSES]));
    return RN_OK;
}

static rn_status check_measure(rig *rig)
{
    return check_alike_again(&(questions){rig, NULL, CASES, ask_for_loss});
}

static rn_status check_slopes(rig *rig)
{
    for (int64_t number = 0; number < CASES; number++) {
        loss_case one;
        const function loss = {measure, &one, 1, &(float){1}};
        float gradient[CLASSES];
        double value;

        TRY(open_loss_case(&one, rig, number));
        TRY(measure(&one, &value));
        memcpy(gradient, one.call.gradient, sizeof gradient);
        TRY_IN(check_gradient(&one.fences.pool, &loss, one.logits, gradient, CLASSES),
               "in %s, with %s targets%s", number & TRAINING ? "training" : "evaluation",
               rig->info.task == RN_REGRESSION ? "standardised"
               : number & SMOOTHED             ? "smoothed"
                                               : "one-hot",
               number & WEIGHTED && number & TRAINING ? " and class weights" : "");
    }
    return RN_OK;
}

static rn_status find_scores(loss_case *self, double **log_scores)
{
    NEED(*log_scores = fenced(&self->fences, "the scores", CLASSES, sizeof(double)));
    for (int i = 0; i < CLASSES; i++)
        (*log_scores)[i] = NAN;
    const activity outer = enter_instance(self->rig->live, "log_scores");

    CALLS(self->rig, loss)->log_scores(&self->rig->live->handle, self->logits, *log_scores);
    TRY(leave_plugin(outer, check_fences(&self->fences)));
    for (int i = 0; i < CLASSES; i++)
        if (!((*log_scores)[i] < INFINITY))
            return fail("a score is unwritten, or is no number");
    return RN_OK;
}

static rn_status check_link(rig *rig)
{
    loss_case one;
    double *log_scores;

    rig->is_moot = !CALLS(rig, loss)->log_scores;
    for (int64_t number = 0; number < CASES && !rig->is_moot; number++) {
        TRY(open_loss_case(&one, rig, number));
        TRY(find_scores(&one, &log_scores));
    }
    return RN_OK;
}

static rn_status check_inverse(rig *rig)
{
    loss_case one;
    double *first, *again;

    rig->is_moot = !CALLS(rig, loss)->logits_for;
    for (int64_t number = 0; number < CASES && !rig->is_moot; number++) {
        TRY(open_loss_case(&one, rig, number));
        TRY(find_scores(&one, &first));
        fill_with(one.logits, CLASSES, NAN);
        const activity outer = enter_instance(rig->live, "logits_for");

        CALLS(rig, loss)->logits_for(&rig->live->handle, first, one.logits);
        TRY(leave_plugin(outer, check_fences(&one.fences)));
        TRY(find_scores(&one, &again));
        for (int i = 0; i < CLASSES; i++)
            if (fabs(exp(first[i]) - exp(again[i])) > 1e-4)
                return fail("a score of %.5g came back as %.5g", exp(first[i]), exp(again[i]));
    }
    return RN_OK;
}

const rule loss_rules[] = {
    {"its value and its gradient depend only on the call", check_measure},
    {"its gradient matches finite differences", check_slopes},
    {"its link gives every class a score", check_link},
    {"logits_for undoes its link", check_inverse},
    {0},
};
