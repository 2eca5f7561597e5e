#include <runner/hook.h>

typedef struct {
    const char *monitor;
    int32_t rule;
    double factor, min_delta;
    int64_t patience;
    const rn_scalar *score;
    double sign, best;
    int64_t validations, waited;
} plateau;

static const rn_option options[] = {
    RN_TEXT(plateau, monitor, "loss", "The validation metric."),
    RN_CHOICE(plateau, rule, "auto", "Which way is better.", .choices = RN_RULES),
    RN_REAL(plateau, factor, "0.1", "Multiplies the rate.", .range = "(0, 1)"),
    RN_REAL(plateau, min_delta, "0", "The least gain that counts.", .range = "[0, inf)"),
    RN_INT(plateau, patience, "2", "Validations without a gain to sit through.",
           .range = "[0, inf)"),
    RN_OPTIONS_END,
};

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    plateau *self = rn_state(hook);

    (void)step;
    if (hook->run->job != RN_JOB_TRAIN)
        return RN_OK;
    RN_TRY(rn_watch_score(hook, self->monitor, self->rule, &self->score, &self->sign));
    RN_TRY(rn_keep_real(hook, "best", &self->best));
    RN_TRY(rn_keep_int(hook, "validations", &self->validations));
    return rn_keep_int(hook, "waited", &self->waited);
}

static rn_status after_val(rn_hook *hook, const rn_step *step)
{
    plateau *self = rn_state(hook);

    (void)step;
    if (self->validations++ == 0 ||
        self->sign * (self->score->value - self->best) > self->min_delta) {
        self->best = self->score->value;
        self->waited = 0;
    } else if (++self->waited > self->patience) {
        self->waited = 0;
        rn_scale_rate(hook, self->factor);
        rn_log(hook, RN_INFO, "%s has stalled; multiplying the rate by %g", self->monitor,
               self->factor);
    }
    return RN_OK;
}

RN_HOOK(plateau, .summary = "Lower the rate when a validation metric stalls.", .options = options,
        .before_run = before_run, .after_val = after_val);
