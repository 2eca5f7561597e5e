#include "probe.h"

#include <runner/config.h>

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const rn_option options[] = {
    RN_REAL(probe, reach, "",
            "How much each further part of the features weighs, where the first weighs 1. Unset, "
            "cross-validation chooses.",
            .range = "[0, 100]", .flags = RN_FIXED),
    RN_REAL(
        probe, penalty, "",
        "On the squares of the head's weights; 0.026 is usual. Unset, cross-validation chooses.",
        .range = "[1e-9, 1e9]", .flags = RN_FIXED),
    RN_CHOICE(probe, balance, "auto",
              "Give each class the same weight in the fit. With auto, cross-validation chooses.",
              .choices = "no, yes, auto", .flags = RN_FIXED),
    RN_OPTIONS_END,
};

static rn_status plan_length(rn_hook *hook, rn_length *length)
{
    const rn_config *config = rn_config_of(hook);
    const char *sampler = config->text(config, "train.sampler");

    if (length->iters)
        return rn_refuse(hook,
                         "it fine-tunes in whole epochs; set train.epochs, and not train.iters");
    if (length->epochs && strcmp(sampler, "folds") != 0 && strcmp(sampler, "runner/folds") != 0)
        return rn_refuse(hook,
                         "to fine-tune with held-out samples, it needs train.sampler = folds");
    ((probe *)rn_state(hook))->epochs = length->epochs;
    length->epochs *= FOLDS;
    length->may_be_empty = true;
    return RN_OK;
}

static const rn_weight *weight_of(rn_hook *hook, const char *layer, const char *which)
{
    const rn_weight *weight;
    char name[256];

    snprintf(name, sizeof name, "%s.%s", layer, which);
    for (int64_t i = 0; (weight = rn_weight_at(hook, i)) && strcmp(weight->name, name) != 0; i++) {
    }
    return weight;
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    probe *self = rn_state(hook);
    const lesson *lesson = &self->lesson;

    (void)step;
    if (hook->run->job != RN_JOB_TRAIN)
        return RN_OK;
    RN_TRY(lesson_open(hook, &self->lesson, &self->features));
    if (!weight_of(hook, lesson->head.name, "bias"))
        return rn_refuse(hook, "the layer %s needs a bias", lesson->head.name);
    NEED(hook, finding_open(&self->found, lesson));
    RN_TRY(rn_keep_int(hook, "is_fitted", &self->is_fitted));
    return self->epochs ? prepare_tuning(hook) : RN_OK;
}

rn_status install_head(rn_hook *hook, int fit, calibration calibrated)
{
    const probe *self = rn_state(hook);
    const lesson *lesson = &self->lesson;
    const int64_t classes = lesson->classes, width = lesson->head.width;
    const float *fitted = self->found.heads + fit * head_size(lesson);
    float *head = malloc((size_t)head_size(lesson) * sizeof *head);

    NEED(hook, head);
    for (int64_t i = 0; i < head_size(lesson); i++)
        head[i] = (float)(calibrated.sharpness * fitted[i]);
    for (int64_t c = 0; c < classes; c++)
        head[c * (width + 1) + width] += (float)shift_of(lesson, calibrated, c);
    const rn_tensor weights = {head, RN_F32, RN_HOST, 2, {classes, width}, {width + 1, 1}};
    const rn_tensor biases = {head + width, RN_F32, RN_HOST, 1, {classes}, {width + 1}};
    rn_status status = rn_copy(hook, weight_of(hook, lesson->head.name, "weight")->value, &weights);

    if (status == RN_OK)
        status = rn_copy(hook, weight_of(hook, lesson->head.name, "bias")->value, &biases);
    free(head);
    return status;
}

static rn_status install_ends(rn_hook *hook, const lesson *lesson)
{
    const rn_tensor lows = rn_vector(lesson->lows, RN_F32, lesson->classes);
    const rn_tensor spans = rn_vector(lesson->spans, RN_F32, lesson->classes);

    if (!lesson->head.ends || hook->run->task != RN_REGRESSION)
        return RN_OK;
    for (int64_t c = 0; c < lesson->classes; c++)
        if (lesson->spans[c] > 0)
            rn_log(hook, RN_INFO,
                   "'%s' is mostly at its two ends, so predictions stay between them",
                   hook->run->class_names[c]);
    RN_TRY(rn_copy(hook, weight_of(hook, lesson->head.ends, "low")->value, &lows));
    return rn_copy(hook, weight_of(hook, lesson->head.ends, "span")->value, &spans);
}

static void tell_of_contradictions(rn_hook *hook, const lesson *lesson)
{
    enum { MOST_TOLD = 5 };
    int64_t count = 0;
    char name[PATH_MAX];

    for (int64_t sample = 0; sample < lesson->samples; sample++) {
        const int64_t original = lesson->originals[sample];

        if (original == ABSENT || have_one_answer(hook->run, sample, original) ||
            ++count > MOST_TOLD)
            continue;
        snprintf(name, sizeof name, "%s", rn_sample_path(hook, RN_TRAIN, sample));
        rn_log(hook, RN_WARNING, "%s is a copy of %s with another label, and is not learnt from",
               name, rn_sample_path(hook, RN_TRAIN, original));
    }
    if (count > MOST_TOLD)
        rn_log(hook, RN_WARNING, "so are %" PRId64 " more; `runner check-data` lists them",
               count - MOST_TOLD);
}

static void tell_of_samples(rn_hook *hook, const probe *self)
{
    const lesson *lesson = &self->lesson;
    const int64_t computed = self->features.extractor.computed;
    int64_t present = 0, copies = 0, lone = 0;

    for (int64_t sample = 0; sample < lesson->samples; sample++) {
        present += lesson->originals[sample] != ABSENT;
        copies += lesson->originals[sample] != ABSENT && !counts(lesson, sample);
    }
    for (int64_t c = 0; c < lesson->classes; c++)
        lone += lesson->class_counts[c] && !is_in_several_folds(lesson, c);
    rn_log(hook, RN_INFO,
           "features of %" PRId64 " samples: %" PRId64 " computed, %" PRId64 " from the cache",
           present, computed, present - computed);
    if (copies)
        rn_log(hook, RN_INFO, "copies of other samples, which count only once: %" PRId64, copies);
    if (lone && hook->run->leads)
        rn_log(hook, RN_WARNING,
               "%" PRId64 " of the classes have a single sample or group, so cross-validation says "
               "nothing of them",
               lone);
}

static void tell_of_choices(rn_hook *hook, const finding *found)
{
    enum { MOST_SHOWN = 5 };
    const rn_run_info *run = hook->run;
    const recipe *chosen = found->recipes;

    if (run->task == RN_REGRESSION) {
        for (int64_t c = 0; c < run->classes; c++)
            rn_log(hook, run->classes > MOST_SHOWN ? RN_DETAIL : RN_INFO,
                   "fitted '%s' with reach = %g, penalty = %g", run->class_names[c],
                   chosen[c].reach, chosen[c].penalty);
        return;
    }
    rn_log(hook, RN_INFO, "fitted the head with reach = %g, penalty = %g%s", chosen->reach,
           chosen->penalty,
           run->task == RN_MULTI_LABEL ? ""
           : chosen->balances          ? ", balance = yes"
                                       : ", balance = no");
    rn_log(hook, RN_DETAIL, "calibrated it by %g and %g, to a held-out loss of %g",
           found->calibration.sharpness, found->calibration.rarity, found->calibration.loss);
}

static rn_status fit(rn_hook *hook)
{
    probe *self = rn_state(hook);
    lesson *lesson = &self->lesson;

    if (weight_of(hook, lesson->head.name, "weight")->has_stand_in)
        return rn_refuse(hook, "another hook, such as ema, would put its own weights in the "
                               "model's file in place of those that were scored; switch it off");
    RN_TRY(gather_features(hook, &lesson->head, true, NULL, 0));
    if (!self->features.is_complete)
        return RN_OK;
    memcpy(lesson->originals, self->features.originals, (size_t)lesson->samples * sizeof(int64_t));
    count_classes(lesson);
    tell_of_samples(hook, self);
    if (hook->run->leads)
        tell_of_contradictions(hook, lesson);
    NEED(hook,
         search_heads(lesson, (wishes){self->reach, self->penalty, self->balance}, &self->found));
    free_features(&self->features);
    tell_of_choices(hook, &self->found);
    RN_TRY(install_ends(hook, lesson));
    self->is_fitted = true;
    if (self->epochs)
        return begin_tuning(hook);
    offer_answers(hook, self->found.answers);
    return install_head(hook, ON_ALL, self->found.calibration);
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    probe *self = rn_state(hook);

    /* A run that had no epochs may be resumed with some. */
    if (step->iter == 0 && (!self->is_fitted || self->epochs))
        return fit(hook);
    count_classes(&self->lesson);
    return settle_rounds(hook, step);
}

static rn_status after_load_checkpoint(rn_hook *hook, const rn_step *step)
{
    const probe *self = rn_state(hook);
    const rn_tensor *saved = step->resumed && step->iter ? rn_saved(hook, "epochs") : NULL;

    for (int64_t sample = 0; saved && sample < self->lesson.samples; sample++)
        if (self->lesson.originals[sample] < ABSENT || self->lesson.originals[sample] > sample ||
            self->rounds < 0)
            return rn_fail(hook, "its state is damaged");
    if (step->resumed && step->iter &&
        (!saved || self->epochs * FOLDS != hook->run->epochs || !self->epochs))
        return rn_refuse(hook,
                         "train.epochs cannot change once fine-tuning has begun; start a new run");
    return RN_OK;
}

static void destroy(rn_hook *hook)
{
    probe *self = rn_state(hook);

    free_features(&self->features);
    lesson_close(&self->lesson);
    finding_close(&self->found);
    free(self->weights);
    free(self->tuned_logits);
}

RN_HOOK(
    probe,
    .summary = "Fit and calibrate the last layer by cross-validation; with epochs, fine-tune too.",
    .options = options, .priority = "high", .destroy = destroy, .plan_length = plan_length,
    .plan_step = plan_rate, .before_run = before_run,
    .after_load_checkpoint = after_load_checkpoint, .before_train = before_train,
    .before_train_iter = leave_out_copies, .after_train_epoch = settle_rounds,
    .tasks = RN_ANY_TASK);
