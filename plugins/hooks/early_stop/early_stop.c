#include "../best_checkpoint/monitor.h"

#include <runner/folder.h>

#include <math.h>
#include <stdio.h>

enum { SEEN, BEST, WAITED, RECORD_SIZE };

typedef struct {
    const char *monitor;
    int32_t rule;
    double min_delta, stopping_threshold;
    int64_t patience;
    bool check_finite, strict;
    const rn_scalar *score;
    double sign;
    double record[RECORD_SIZE];
} early_stop;

static const rn_option options[] = {
    RN_TEXT(early_stop, monitor, "auto",
            "The validation metric, such as loss; auto is top1, map or rmse, by the task."),
    RN_CHOICE(early_stop, rule, "auto", "Which way is better; auto asks the metric.",
              .choices = RN_RULES),
    RN_REAL(early_stop, min_delta, "",
            "The least gain that counts; top1 runs from 0 to 1. Unset, any gain does, but no tie.",
            .range = "[0, inf)"),
    RN_INT(early_stop, patience, "5", "Stop after this many validations without such a gain.",
           .range = "[0, inf)"),
    RN_BOOL(early_stop, check_finite, "yes", "Stop if the metric is not finite."),
    RN_REAL(early_stop, stopping_threshold, "", "Stop once the metric is better than this."),
    RN_BOOL(early_stop, strict, "no", "Fail, not warn, if a validation does not give the metric."),
    RN_OPTIONS_END,
};

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    early_stop *self = rn_state(hook);
    const rn_tensor record = rn_vector(self->record, RN_F64, RECORD_SIZE);

    (void)step;
    if (hook->run->job != RN_JOB_TRAIN)
        return RN_OK;
    self->monitor = metric_to_monitor(hook->run, self->monitor);
    RN_TRY(rn_watch_score(hook, self->monitor, self->rule, &self->score, &self->sign));
    return rn_keep(hook, self->monitor, &record);
}

/* A record that was set on other pictures might never be reached on these. */
static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    (void)step;
    if (rn_run_folder(hook)->validation_changed(hook))
        ((early_stop *)rn_state(hook))->record[SEEN] = 0;
    return RN_OK;
}

static bool is_gain(const early_stop *self, double value)
{
    const double now = self->sign * value, best = self->sign * self->record[BEST];

    return isnan(self->min_delta) ? now > best : now >= best + self->min_delta;
}

static void stop_for_stall(rn_hook *hook)
{
    const early_stop *self = rn_state(hook);
    char margin[32] = "";

    if (self->min_delta > 0)
        snprintf(margin, sizeof margin, " by %g", self->min_delta);
    rn_request_stop(hook, "%s has not improved on %g%s in %.0f validations", self->monitor,
                    self->record[BEST], margin, self->record[WAITED]);
}

static rn_status after_val(rn_hook *hook, const rn_step *step)
{
    early_stop *self = rn_state(hook);
    const double value = self->score->value, sign = self->sign;
    double *record = self->record;

    if (self->score->iter != step->iter) {
        if (self->strict)
            return rn_fail(hook, "this validation gave no '%s'", self->monitor);
        rn_log(hook, RN_WARNING, "this validation gave no '%s'", self->monitor);
    } else if (!isfinite(value) && self->check_finite)
        rn_request_stop(hook, "%s is not finite", self->monitor);
    else if (sign * value > sign * self->stopping_threshold)
        rn_request_stop(hook, "%s %g has passed %g", self->monitor, value,
                        self->stopping_threshold);
    else if (isfinite(value) && (record[SEEN] == 0 || is_gain(self, value))) {
        record[SEEN] = 1;
        record[BEST] = value;
        record[WAITED] = 0;
    } else if (++record[WAITED] >= (double)self->patience)
        stop_for_stall(hook);
    return RN_OK;
}

RN_HOOK(early_stop, .summary = "Stop when a validation metric no longer improves.",
        .options = options, .ranks = RN_LEADING_RANK, .priority = "lowest",
        .before_run = before_run, .before_train = before_train, .after_val = after_val,
        .tasks = RN_ANY_TASK);
