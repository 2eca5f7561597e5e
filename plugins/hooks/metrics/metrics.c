/* Scores each validation and test as suits the task. Evaluation reports the task's plain loss,
 * without the smoothing or class weights of training, so that recipes can be compared. */
#include "metrics.h"

#include <math.h>
#include <stdlib.h>

static const rn_option options[] = {
    RN_INT(metrics, top_k, "5", "Also report top-k, if there are more than k classes.",
           .range = "[1, inf)"),
    RN_CHOICE(
        metrics, auroc, "auto",
        "Report AUROC; auto does if it is monitored, or up to 10 million samples times classes.",
        .choices = "auto, yes, no"),
    RN_BOOL(metrics, fit_thresholds, "yes",
            "For tags, fit each one's threshold to the training data. Otherwise it stays at 0.5."),
    RN_OPTIONS_END,
};

static const scorer *scorer_of(const rn_hook *hook)
{
    return hook->run->task == RN_SINGLE_LABEL ? &label_scorer : &value_scorer;
}

static rn_status create(rn_hook *hook)
{
    for (int32_t phase = RN_VAL; phase <= RN_TEST; phase++) {
        if (!hook->run->samples[phase])
            continue;
        RN_TRY(rn_declare(hook, phase, "samples", RN_NEITHER));
        RN_TRY(scorer_of(hook)->declare(hook, phase));
        RN_TRY(rn_declare(hook, phase, "loss", RN_LESS));
        RN_TRY(rn_declare(hook, phase, "views", RN_NEITHER));
    }
    return rn_declare(hook, RN_TRAIN_EPOCH, "loss", RN_LESS);
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    const rn_tensor one_float = rn_vector(NULL, RN_F32, 1);
    const int32_t phase = hook->run->job == RN_JOB_TRAIN ? RN_VAL : RN_TEST;

    (void)step;
    if (hook->run->samples[phase])
        RN_TRY(scorer_of(hook)->prepare(hook, phase));
    if (self->fit_thresholds && hook->run->job == RN_JOB_TRAIN && hook->run->task == RN_MULTI_LABEL)
        RN_TRY(open_recent_scores(hook, &self->recent));
    RN_TRY(rn_new_tensor(hook, &one_float, &self->epoch_loss));
    RN_TRY(rn_keep(hook, "epoch_loss", self->epoch_loss));
    return rn_keep_int(hook, "epoch_samples", &self->epoch_samples);
}

static rn_status after_load_checkpoint(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);

    (void)step;
    /* No run counts so far, and adding to it could overflow. */
    if (self->epoch_samples < 0 || self->epoch_samples > INT64_MAX / 2)
        self->epoch_samples = 0;
    return restore_cross_validation(hook, &self->cross_validation);
}

/* Held-out answers speak for the model of their step, and else the latest training batches do. */
static rn_status settle_thresholds(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);

    RN_TRY(score_held_out(hook, step, &self->cross_validation, self->fit_thresholds));
    if (!self->recent.counts)
        return RN_OK;
    RN_TRY(pool_recent_scores(hook, &self->recent));
    return is_of_step(&self->cross_validation, step) ? RN_OK
                                                     : fit_to_recent_scores(hook, &self->recent);
}

static rn_status before_save_checkpoint(rn_hook *hook, const rn_step *step)
{
    RN_TRY(settle_thresholds(hook, step));
    return publish_cross_validation(hook, step, &((metrics *)rn_state(hook))->cross_validation);
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    const double share =
        (double)step->total / fmax(1, (double)(self->epoch_samples += step->total));

    if (self->recent.counts)
        RN_TRY(add_recent_scores(hook, step, &self->recent));
    return rn_blend(hook, self->epoch_loss, 1 - share, step->loss, share);
}

static rn_status after_train_epoch(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    float loss;

    (void)step;
    self->epoch_samples = 0;
    RN_TRY(rn_read(hook, self->epoch_loss, &loss));
    return rn_publish(hook, RN_TRAIN_EPOCH, "loss", loss);
}

static rn_status before_pass(rn_hook *hook, const rn_step *step)
{
    if (step->phase == RN_VAL)
        RN_TRY(settle_thresholds(hook, step));
    return scorer_of(hook)->before_pass(hook, step);
}

static rn_status after_batch(rn_hook *hook, const rn_step *step)
{
    return scorer_of(hook)->after_batch(hook, step);
}

static rn_status after_pass(rn_hook *hook, const rn_step *step)
{
    RN_TRY(scorer_of(hook)->after_pass(hook, step));
    return rn_publish(hook, step->phase, "views", (double)hook->run->views);
}

static void destroy(rn_hook *hook)
{
    metrics *self = rn_state(hook);

    close_backlog(&self->backlog);
    free(self->verdicts);
    free(self->log_scores);
    close_sheet(&self->sheet);
    free(self->recent.counts);
}

RN_HOOK(metrics,
        .summary = "The loss, the task's scores with a 95% interval, and the thresholds of tags.",
        .options = options, .priority = "highest", .create = create, .destroy = destroy,
        .before_run = before_run, .after_load_checkpoint = after_load_checkpoint,
        .after_train_iter = after_train_iter, .after_train_epoch = after_train_epoch,
        .before_val_epoch = before_pass, .after_val_iter = after_batch,
        .after_val_epoch = after_pass, .before_test_epoch = before_pass,
        .after_test_iter = after_batch, .after_test_epoch = after_pass,
        .before_save_checkpoint = before_save_checkpoint, .tasks = RN_ANY_TASK);
