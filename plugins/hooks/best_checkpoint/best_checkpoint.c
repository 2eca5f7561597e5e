#include <runner/hook.h>

#include <math.h>

typedef struct {
    const char *monitor, *name;
    int32_t rule;
    const rn_scalar *score;
    double sign;
    double best[2]; /* whether there is one yet, and its value */
} best_checkpoint;

static const rn_option options[] = {
    RN_TEXT(best_checkpoint, monitor, "top1", "The validation metric. A tie keeps the earlier."),
    RN_CHOICE(best_checkpoint, rule, "auto", "Which way is better; auto asks the metric.",
              .choices = RN_RULES),
    RN_TEXT(best_checkpoint, name, "best", "The file's name, without .safetensors."),
    RN_OPTIONS_END,
};

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    best_checkpoint *self = rn_state(hook);
    const rn_tensor best = rn_vector(self->best, RN_F64, 2);

    (void)step;
    if (hook->run->job != RN_JOB_TRAIN)
        return RN_OK;
    RN_TRY(rn_watch_score(hook, self->monitor, self->rule, &self->score, &self->sign));
    /* Under the metric's name, so that a resume that watches another one starts afresh. */
    return rn_keep(hook, self->monitor, &best);
}

/* Not at after_val_epoch, where a hook of lower priority may be yet to publish the metric. */
static rn_status after_val(rn_hook *hook, const rn_step *step)
{
    best_checkpoint *self = rn_state(hook);
    const double value = self->score->value;

    if (self->score->iter != step->iter)
        rn_log(hook, RN_WARNING, "this validation gave no '%s'", self->monitor);
    if (self->score->iter != step->iter || !isfinite(value) ||
        (self->best[0] != 0 && self->sign * value <= self->sign * self->best[1]))
        return RN_OK;
    self->best[0] = 1;
    self->best[1] = value;
    return rn_request_save(hook, self->name);
}

RN_HOOK(best_checkpoint, .summary = "Keep the checkpoint with the best validation score.",
        .options = options, .priority = "very_low", .before_run = before_run,
        .after_val = after_val);
