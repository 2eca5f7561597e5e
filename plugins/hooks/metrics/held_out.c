#include "held_out.h"

#include "certainty.h"
#include "thresholds.h"

#include <stdio.h>
#include <stdlib.h>

enum { CV_SAMPLES, CV_TOP1, CV_TOP1_LOW, CV_TOP1_HIGH, CV_MEAN_RECALL, CV_ECE };

static const mark label_marks[MAX_MARKS] = {{.name = "top1"},
                                            {.name = "top1_low"},
                                            {.name = "top1_high"},
                                            {.name = "mean_recall"},
                                            {.name = "ece"}};

static rn_status measure_labels(rn_hook *hook, const rn_held_out *answers, double *scores)
{
    const rn_run_info *run = hook->run;
    verdict *verdicts = calloc((size_t)run->samples[RN_TRAIN], sizeof *verdicts);
    int64_t count = 0, correct = 0;
    double f1;

    if (!verdicts)
        return rn_fail(hook, "out of memory");
    for (int64_t i = 0; i < run->samples[RN_TRAIN]; i++) {
        const verdict one = {.label = run->labels[RN_TRAIN][i],
                             .predicted = answers[i].predicted,
                             .top_score = answers[i].score};

        if (one.predicted < 0 || one.predicted >= run->classes)
            continue;
        verdicts[count++] = one;
        correct += one.predicted == one.label;
    }
    const interval range = wilson_interval(correct, count);
    const rn_status status =
        average_over_classes(hook, verdicts, count, &f1, &scores[CV_MEAN_RECALL]);

    scores[CV_SAMPLES] = (double)count;
    scores[CV_TOP1] = (double)correct / (double)count;
    scores[CV_TOP1_LOW] = range.low;
    scores[CV_TOP1_HIGH] = range.high;
    scores[CV_ECE] = calibration_error(verdicts, count);
    free(verdicts);
    return status;
}

static rn_status measure_values(rn_hook *hook, const float *values, bool fits_thresholds,
                                double *scores)
{
    sheet sheet;
    rn_status status = open_held_out_sheet(hook, values, &sheet);

    scores[CV_SAMPLES] = (double)sheet.count;
    if (sheet.count && fits_thresholds && hook->run->task == RN_MULTI_LABEL)
        status = fit_to_sheet(hook, &sheet);
    if (sheet.count && status == RN_OK)
        status = rubric_of(hook->run)->measure(hook, &sheet, scores + 1);
    close_sheet(&sheet);
    return status;
}

/* Every rank has all the answers, so nothing is exchanged. */
rn_status score_held_out(rn_hook *hook, const rn_step *step, cross_validation *self,
                         bool fits_thresholds)
{
    const void *answers = held_out_answers(hook);

    if (!answers || answers == self->answers)
        return RN_OK;
    self->answers = answers;
    self->step = step->iter;
    return hook->run->task == RN_SINGLE_LABEL
               ? measure_labels(hook, answers, self->scores)
               : measure_values(hook, answers, fits_thresholds, self->scores);
}

bool is_of_step(const cross_validation *self, const rn_step *step)
{
    return self->scores[CV_SAMPLES] > 0 && self->step == step->iter;
}

static rn_status publish_scores(rn_hook *hook, const double *scores)
{
    const mark *marks =
        hook->run->task == RN_SINGLE_LABEL ? label_marks : rubric_of(hook->run)->marks;
    char name[32];

    RN_TRY(rn_publish(hook, RN_VAL, "cv_samples", scores[CV_SAMPLES]));
    for (int i = 0; i < MAX_MARKS && marks[i].name; i++) {
        snprintf(name, sizeof name, "cv_%s", marks[i].name);
        RN_TRY(rn_publish(hook, RN_VAL, name, scores[1 + i]));
    }
    return RN_OK;
}

rn_status publish_cross_validation(rn_hook *hook, const rn_step *step, cross_validation *self)
{
    const rn_tensor scores = rn_vector(self->scores, RN_F64, CV_SCORES);

    if (!(self->scores[CV_SAMPLES] > 0))
        return RN_OK;
    if (is_of_step(self, step))
        RN_TRY(publish_scores(hook, self->scores));
    RN_TRY(rn_keep(hook, "cv_scores", &scores));
    return rn_keep_int(hook, "cv_step", &self->step);
}

rn_status restore_cross_validation(rn_hook *hook, cross_validation *self)
{
    const rn_tensor *saved_scores = rn_saved(hook, "cv_scores");
    const rn_tensor *saved_step = rn_saved(hook, "cv_step");
    const rn_tensor scores = rn_vector(self->scores, RN_F64, CV_SCORES);
    const rn_tensor step = rn_vector(&self->step, RN_I64, 1);

    if (!saved_scores || !saved_step)
        return RN_OK;
    RN_TRY(rn_copy(hook, &scores, saved_scores));
    return rn_copy(hook, &step, saved_step);
}
