#include "monitor.h"

#include <runner/folder.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NAME = 64 };

typedef struct {
    const char *monitor, *name;
    int32_t rule;
    char file[MAX_NAME + sizeof ".safetensors"];
    const rn_scalar *score, *loss; /* without a hook that gives the loss, NULL */
    double sign;
    double best_score, best_loss, best_step; /* NaN until there is a best */
} best_checkpoint;

static const rn_option options[] = {
    RN_TEXT(best_checkpoint, monitor, "auto",
            "The validation metric; auto is top1, map or rmse, by the task. Of equal ones, the "
            "lower loss wins."),
    RN_CHOICE(best_checkpoint, rule, "auto", "Which way is better; auto asks the metric.",
              .choices = RN_RULES),
    RN_TEXT(best_checkpoint, name, "",
            "The file's name. Unset, best, or for a second such section its name."),
    RN_OPTIONS_END,
};

static rn_status create(rn_hook *hook)
{
    best_checkpoint *self = rn_state(hook);

    self->monitor = metric_to_monitor(hook->run, self->monitor);
    if (!*self->name)
        self->name = strcmp(hook->name, "best_checkpoint") == 0 ? "best" : hook->name;
    if (strpbrk(self->name, "./") || strlen(self->name) > MAX_NAME ||
        strcmp(self->name, "last") == 0)
        return rn_refuse(hook, "name must be short, without '.' or '/', and other than 'last'");
    snprintf(self->file, sizeof self->file, "%s.safetensors", self->name);
    return RN_OK;
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    best_checkpoint *self = rn_state(hook);
    const rn_folder *folder = rn_run_folder(hook);

    (void)step;
    if (hook->run->job != RN_JOB_TRAIN)
        return RN_OK;
    RN_TRY(rn_watch_score(hook, self->monitor, self->rule, &self->score, &self->sign));
    if (rn_watch(hook, RN_VAL, "loss", &self->loss) != RN_OK)
        self->loss = NULL;
    RN_TRY(folder->reserve(hook, self->file));
    return folder->choose(hook, self->file);
}

/* The file itself is the record, so the two cannot disagree. */
static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    best_checkpoint *self = rn_state(hook);
    const rn_folder *folder = rn_run_folder(hook);

    (void)step;
    RN_TRY(folder->score(hook, self->file, self->monitor, &self->best_score));
    RN_TRY(folder->score(hook, self->file, "iter", &self->best_step));
    return folder->score(hook, self->file, "loss", &self->best_loss);
}

/* Not at after_val_epoch, where a hook of lower priority may be yet to publish the metric. */
static rn_status after_val(rn_hook *hook, const rn_step *step)
{
    best_checkpoint *self = rn_state(hook);
    const double value = self->score->value, loss = self->loss ? self->loss->value : NAN;

    if (self->score->iter != step->iter) {
        rn_log(hook, RN_WARNING, "this validation gave no '%s'", self->monitor);
        return RN_OK;
    }
    /* A resume may repeat the validation that set the record, and then repeats its save too. */
    const bool is_repeated = value == self->best_score && (double)step->iter == self->best_step;
    const bool is_better = isnan(self->best_score) || is_repeated ||
                           self->sign * value > self->sign * self->best_score ||
                           (value == self->best_score && loss < self->best_loss);

    if (!isfinite(value) || !is_better)
        return RN_OK;
    self->best_score = value;
    self->best_loss = loss;
    self->best_step = (double)step->iter;
    return rn_request_save(hook, self->name);
}

RN_HOOK(best_checkpoint, .summary = "Keep the checkpoint with the best validation score.",
        .options = options, .priority = "very_low", .ranks = RN_LEADING_RANK, .create = create,
        .before_run = before_run, .before_train = before_train, .after_val = after_val,
        .tasks = RN_ANY_TASK);
