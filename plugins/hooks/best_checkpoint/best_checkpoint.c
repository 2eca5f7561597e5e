#include <runner/hook.h>

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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
    RN_TEXT(best_checkpoint, name, "",
            "The file's name. Unset, best, or for a second such section its name."),
    RN_OPTIONS_END,
};

static rn_status create(rn_hook *hook)
{
    best_checkpoint *self = rn_state(hook);

    if (!*self->name)
        self->name = strcmp(hook->name, "best_checkpoint") == 0 ? "best" : hook->name;
    if (strpbrk(self->name, "./") || strlen(self->name) > 64 || strcmp(self->name, "last") == 0)
        return rn_refuse(hook, "name must be short, without '.' or '/', and other than 'last'");
    return RN_OK;
}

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

/* A run resumed in a new folder has the best score but not its file, and starts the search anew. */
static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    best_checkpoint *self = rn_state(hook);
    char path[PATH_MAX];

    (void)step;
    snprintf(path, sizeof path, "%s/%s.safetensors", hook->run->dir, self->name);
    if (access(path, F_OK) != 0)
        self->best[0] = 0;
    return RN_OK;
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
        .options = options, .priority = "very_low", .ranks = RN_LEADING_RANK, .create = create,
        .before_run = before_run, .before_train = before_train, .after_val = after_val);
