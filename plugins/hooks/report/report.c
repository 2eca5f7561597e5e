/* Keeps report.html current. The hook gathers data; the scripts in page/ draw it. */
#include "claim.h"
#include "findings.h"
#include "heat.h"
#include "history.h"
#include "page_file.h"
#include "samples.h"
#include "suspects.h"
#include "text.h"
#include "times.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Seconds to the first page, and how many times as long as a page took the next one waits. */
enum { FIRST_WAIT = 2, PATIENCE = 200 };
enum { AUTO, YES, NO };

/* Heat maps may add this share to the job's time, or a second if that is more. */
#define HEAT_MAP_SHARE 0.05

typedef struct {
    double interval;
    const char *best, *file;
    int32_t heat_maps;

    bool is_wanted;
    findings findings;
    history history; /* on the other ranks, only of unreadable files */

    /* The rest is the leading rank's. */
    bool leads, is_training, is_failing, is_summary_stale, is_cut_short;
    moment now;
    double started, due;
    char *error;
    path page;
    const void *answers; /* the latest that this process has summed up */
    suspects suspects;
    json_t *batch, *mistakes;
    json_t *model;   /* the one that the page is about */
    json_t *subject; /* in a test, the name of its file */
    json_t *earlier; /* the page that the last process left */
} report;

static const rn_option options[] = {
    RN_REAL(report, interval, "10", "Seconds between rewrites, or more if the page is costly.",
            .range = "[0, inf)"),
    RN_TEXT(report, best, "best",
            "The checkpoint that the page is about. As it is, the one that becomes the model."),
    RN_PATH(report, file, "", "Under `runner test`, where to write a page. Unset, none is."),
    RN_CHOICE(report, heat_maps, "auto",
              "Heat maps for the mistakes; auto makes as many as fit in 5% of the job's time.",
              .choices = "auto, yes, no"),
    RN_OPTIONS_END,
};

static json_t *describe_run(rn_hook *hook, const char *state)
{
    const report *self = rn_state(hook);
    static const char *const tasks[] = {"single_label", "multi_label", "regression"};
    const rn_run_info *run = hook->run;

    return json_pack(
        "{ss so ss so* sI so* s[II] s[II] s[II] sI sI si s[IIII]}", "task", tasks[run->task],
        "name", run->dir ? clipped_text(basename(run->dir), MAX_NAME) : json_incref(self->subject),
        "state", state, "error", self->error ? clipped_text(self->error, MAX_LINE) : NULL,
        "updated", (json_int_t)time(NULL), "eta", time_left(hook), "step", llrint(self->now.step),
        (json_int_t)run->iters, "epoch", llrint(self->now.epoch), (json_int_t)run->epochs,
        "samples", (json_int_t)run->samples[RN_TRAIN],
        (json_int_t)run->samples[run->dir ? RN_VAL : RN_TEST], "classes", (json_int_t)run->classes,
        "batch", (json_int_t)run->batch, "ranks", run->world_size, "input",
        (json_int_t)run->channels, (json_int_t)run->frames, (json_int_t)run->height,
        (json_int_t)run->width);
}

static json_t *model_of(json_t *summary, bool is_cross_validated)
{
    return json_pack("{sO sO* sO sb}", "step", json_object_get(summary, "step"), "scores",
                     json_object_get(summary, "scores"), "validation", summary, "cross_validated",
                     is_cross_validated);
}

/* The chosen checkpoint or, while there is none, the model as it was last validated. */
static json_t *find_model(rn_hook *hook)
{
    const report *self = rn_state(hook);
    const char *chosen = rn_run_folder(hook)->chosen(hook);
    json_t *latest = json_object_get(self->history.notes, "validation");
    char name[NAME_MAX + 1];

    snprintf(name, sizeof name, "%s.safetensors", self->best);
    json_t *model = read_model(hook, chosen && strcmp(self->best, "best") == 0 ? chosen : name);

    /* Until the next validation, the one that is remembered is of the old data. */
    if (!model && self->is_summary_stale)
        return read_model(hook, "last.safetensors");
    return model ? model : model_of(latest, false);
}

/* Without validation data, the held-out answers speak for the model of their step. */
static json_t *find_cross_validated_model(rn_hook *hook)
{
    const report *self = rn_state(hook);
    json_t *held_out = json_object_get(self->history.notes, "held_out");
    const bool is_current = json_number_value(json_object_get(held_out, "step")) == self->now.step;

    return is_current && !hook->run->samples[RN_VAL] ? model_of(held_out, true) : NULL;
}

/* Its mistakes are costly to show, so they are kept while it stays the same. */
static void settle_model(rn_hook *hook, json_t *model, int32_t phase)
{
    report *self = rn_state(hook);
    const json_t *mistakes = json_object_get(json_object_get(model, "validation"), "mistakes");

    if (!json_equal(mistakes,
                    json_object_get(json_object_get(self->model, "validation"), "mistakes"))) {
        json_decref(self->mistakes);
        self->mistakes = show_mistakes(hook, phase, mistakes);
    }
    json_decref(self->model);
    self->model = model;
}

static void settle_run_model(rn_hook *hook)
{
    json_t *cross_validated = find_cross_validated_model(hook);

    if (cross_validated)
        settle_model(hook, cross_validated, RN_TRAIN);
    else
        settle_model(hook, find_model(hook), RN_VAL);
}

static double seconds_for_heat_maps(rn_hook *hook)
{
    const report *self = rn_state(hook);
    json_t *times = time_spent(hook, self->started, self->earlier);
    const double share = HEAT_MAP_SHARE * json_number_value(json_object_get(times, "total"));

    json_decref(times);
    return self->heat_maps == AUTO ? fmax(1, share) : self->heat_maps == YES ? INFINITY : 0;
}

static json_t *describe_held_out(rn_hook *hook)
{
    report *self = rn_state(hook);
    const json_t *summary = json_object_get(self->history.notes, "held_out");

    if (!summary)
        return NULL;
    return json_pack(
        "{sO sO sO sO sO sI}", "step", json_object_get(summary, "step"), "samples",
        json_object_get(summary, "samples"), "wrong", json_object_get(summary, "wrong"), "scores",
        json_object_get(summary, "scores"), "suspects", suspects_shown(hook, &self->suspects),
        "listed", (json_int_t)self->suspects.count);
}

static json_t *page_data(rn_hook *hook, const char *state)
{
    report *self = rn_state(hook);
    json_t *batch = self->batch ? self->batch : json_object_get(self->earlier, "batch");
    json_t *model = json_copy(self->model);

    json_object_del(model, "validation");
    return json_pack(
        "{so so so so* sO* so* sO* sO* sO* sO* so*}", "run", describe_run(hook, state), "curves",
        history_curves(&self->history), "time", time_spent(hook, self->started, self->earlier),
        "best", model, "validation", json_object_get(self->model, "validation"), "config",
        hook->run->dir ? read_config(hook) : NULL, "batch", batch, "mistakes", self->mistakes,
        "skipped", json_object_get(self->history.notes, "skipped"), "unreadable",
        json_object_get(self->history.notes, "unreadable"), "held_out", describe_held_out(hook));
}

static int write_report(rn_hook *hook, const char *state)
{
    json_t *data = page_data(hook, state);
    const int error = data ? write_page(((report *)rn_state(hook))->page.text, data) : ENOMEM;

    json_decref(data);
    return error;
}

/* No page is worth a run, so a failure is only a warning, and not repeated while it lasts. */
static void rewrite(rn_hook *hook, const char *state)
{
    report *self = rn_state(hook);
    const double began = seconds_now();

    settle_run_model(hook);
    const int error = write_report(hook, state);

    if (error && !self->is_failing)
        rn_log(hook, RN_WARNING, "cannot write %s: %s; the run goes on without it", self->page.text,
               strerror(error));
    self->is_failing = error != 0;
    const double ended = seconds_now();

    self->due = self->interval > 0 ? ended + fmax(self->interval, PATIENCE * (ended - began)) : 0;
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);
    const int32_t job = hook->run->job, scored = job == RN_JOB_TEST ? RN_TEST : RN_VAL;
    double seconds;

    (void)step;
    if (job != RN_JOB_TRAIN && !(job == RN_JOB_TEST && *self->file))
        return RN_OK;
    if (hook->run->leads)
        RN_TRY(hook->run->dir ? claim_page_of_run(hook, &self->page)
                              : claim_page_of_test(hook, self->file, &self->page));
    RN_TRY(findings_open(hook, &self->findings, scored));
    self->is_wanted = true;
    self->leads = hook->run->leads;
    self->started = seconds_now();
    self->due = self->started + fmin(self->interval, FIRST_WAIT);
    rn_time_spent(hook, 0, &seconds); /* starts the hooks' clocks */
    return history_open(hook, &self->history);
}

static rn_status after_load_checkpoint(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    if (!self->leads)
        return RN_OK;
    if (step->phase == RN_TEST)
        self->subject = clipped_text(step->checkpoint, MAX_NAME);
    RN_TRY(suspects_restore(hook, &self->suspects));
    return history_restore(hook, &self->history);
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    self->now.step = (double)step->iter;
    self->now.epoch = hook->run->epochs ? (double)(step->epoch + (step->index > 0)) : 0;
    self->is_summary_stale = rn_run_folder(hook)->validation_changed(hook);
    if (self->leads && step->resumed)
        self->earlier = read_page(self->page.text);
    return RN_OK;
}

static rn_status before_train_epoch(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    self->is_training = self->leads;
    self->now.epoch = hook->run->epochs ? (double)(step->epoch + 1) : 0;
    return RN_OK;
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    if (!self->leads)
        return RN_OK;
    self->now.step = (double)(step->iter + 1);
    RN_TRY(history_add_step(hook, &self->history, step, self->now));
    if (!self->batch && step->count)
        self->batch = show_batch(hook, step);
    if (seconds_now() >= self->due) {
        RN_TRY(history_settle(hook, &self->history));
        rewrite(hook, "running");
    }
    return RN_OK;
}

static rn_status after_train_epoch(rn_hook *hook, const rn_step *step)
{
    (void)step;
    return history_share_unreadable(hook, &((report *)rn_state(hook))->history);
}

static rn_status before_pass(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    (void)step;
    self->is_training = self->leads; /* a run of no steps has no epoch to say so */
    findings_clear(&self->findings);
    return RN_OK;
}

static rn_status after_batch(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    return self->is_wanted && step->count ? findings_add(hook, &self->findings, step) : RN_OK;
}

static json_t *scores_of(rn_hook *hook, int32_t phase, int64_t iter)
{
    json_t *scores = json_object();
    const rn_scalar *scalar;

    for (int64_t i = 0; (scalar = rn_scalar_at(hook, i)); i++)
        if (scalar->phase == phase && scalar->iter == iter && scalar->better != RN_TIMING)
            json_object_set_new(scores, scalar->name, json_real(scalar->value));
    return scores;
}

/* Takes the summary. */
static void note_summary(rn_hook *hook, const char *name, json_t *summary, int32_t phase,
                         int64_t iter)
{
    json_object_set_new(summary, "step", json_integer(iter));
    json_object_set_new(summary, "scores", scores_of(hook, phase, iter));
    json_object_set_new(((report *)rn_state(hook))->history.notes, name, summary);
}

/* The leading rank gets the summary, in its notes. */
static rn_status sum_up_pass(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);
    json_t *summary = NULL;

    RN_TRY(history_share_unreadable(hook, &self->history));
    RN_TRY(findings_sum_up(hook, &self->findings, &summary));
    if (self->leads)
        note_summary(hook, "validation", summary, step->phase, step->iter);
    return RN_OK;
}

static rn_status after_val(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    RN_TRY(sum_up_pass(hook, step));
    self->is_summary_stale = false;
    if (self->leads)
        history_add_scores(&self->history, step, self->now);
    return RN_OK;
}

static rn_status after_test(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    if (self->is_wanted)
        RN_TRY(sum_up_pass(hook, step));
    if (!self->leads)
        return RN_OK;
    json_t *summary = json_object_get(self->history.notes, "validation");

    settle_model(hook,
                 json_pack("{sO sO sO}", "file", self->subject, "scores",
                           json_object_get(summary, "scores"), "validation", summary),
                 RN_TEST);
    add_heat_maps(hook, RN_TEST, self->mistakes, seconds_for_heat_maps(hook));
    const int error = write_report(hook, "tested");

    if (error)
        return rn_fail(hook, "cannot write %s: %s", self->file, strerror(error));
    rn_log(hook, RN_INFO, "wrote %s", self->file);
    return RN_OK;
}

static rn_status take_held_out(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);
    const void *answers = held_out_answers(hook);

    if (!answers || answers == self->answers)
        return RN_OK;
    self->answers = answers;
    note_summary(hook, "held_out", sum_up_held_out(hook, answers), RN_VAL, step->iter);
    return suspects_rank(hook, &self->suspects, answers);
}

static rn_status before_save_checkpoint(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    if (!self->leads)
        return RN_OK;
    self->is_cut_short = step->phase == RN_VAL;
    RN_TRY(take_held_out(hook, step));
    RN_TRY(suspects_keep(hook, &self->suspects));
    return history_keep(hook, &self->history);
}

static rn_status after_train(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    if (!self->leads)
        return RN_OK;
    RN_TRY(history_settle(hook, &self->history));
    settle_run_model(hook);
    /* Only once the run has left its model, so that no step and no checkpoint can depend on them.
     * Cross-validated mistakes get none, since that model has learnt their right answers. */
    if (hook->run->samples[RN_VAL] && has_shipped(hook, step->iter))
        add_heat_maps_of(hook, self->model, self->mistakes, seconds_for_heat_maps(hook));
    return RN_OK;
}

/* Not at after_train, so that the times include that of the heat maps. */
static rn_status after_run(rn_hook *hook, const rn_step *step)
{
    report *self = rn_state(hook);

    if (!self->leads || hook->run->job != RN_JOB_TRAIN)
        return RN_OK;
    self->is_training = false;
    rewrite(hook, step->iter >= hook->run->iters && !self->is_cut_short ? "finished" : "stopped");
    return suspects_mention(hook, &self->suspects);
}

static void on_message(rn_hook *hook, int32_t level, const char *text)
{
    report *self = rn_state(hook);

    if (level == RN_ERROR) {
        free(self->error);
        self->error = strdup(text);
    } else if (level == RN_WARNING && strncmp(text, RN_SKIPPED, strlen(RN_SKIPPED)) == 0)
        history_add_unreadable(&self->history, text + strlen(RN_SKIPPED));
}

/* A run that fails has no after_train. Its reason must outlast any failure in here. */
static void record_failure(rn_hook *hook)
{
    report *self = rn_state(hook);

    (void)history_settle(hook, &self->history);
    rewrite(hook, "failed");
    (void)rn_fail(hook, "%s", self->error);
}

static void destroy(rn_hook *hook)
{
    report *self = rn_state(hook);

    if (self->is_training && self->error)
        record_failure(hook);
    history_close(&self->history);
    findings_close(&self->findings);
    suspects_close(&self->suspects);
    json_decref(self->batch);
    json_decref(self->mistakes);
    json_decref(self->model);
    json_decref(self->subject);
    free(self->error);
    json_decref(self->earlier);
}

RN_HOOK(report,
        .summary = "Keep report.html current: curves, confusion, mistakes and suspect labels.",
        .options = options, .priority = "low", .ranks = RN_SCORING_RANKS, .destroy = destroy,
        .on_message = on_message, .before_run = before_run,
        .after_load_checkpoint = after_load_checkpoint, .before_train = before_train,
        .before_train_epoch = before_train_epoch, .after_train_iter = after_train_iter,
        .after_train_epoch = after_train_epoch, .after_train = after_train, .after_run = after_run,
        .before_val_epoch = before_pass, .after_val_iter = after_batch,
        .after_test_iter = after_batch, .after_test = after_test, .after_val = after_val,
        .before_save_checkpoint = before_save_checkpoint, .tasks = RN_ANY_TASK);
