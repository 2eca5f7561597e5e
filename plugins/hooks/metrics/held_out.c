#include "held_out.h"

#include "certainty.h"

#include <stdlib.h>

static const char *const names[CV_SCORES] = {"cv_samples",   "cv_top1",        "cv_top1_low",
                                             "cv_top1_high", "cv_mean_recall", "cv_ece"};

/* Every rank has all the answers, so nothing is exchanged. */
static rn_status measure(rn_hook *hook, const rn_held_out *answers, double *scores)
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

rn_status publish_cross_validation(rn_hook *hook, const rn_step *step, cross_validation *self)
{
    const rn_held_out *answers = rn_model_scores(hook)->held_out(hook);
    const rn_tensor scores = rn_vector(self->scores, RN_F64, CV_SCORES);

    if (answers && answers != self->answers) {
        RN_TRY(measure(hook, answers, self->scores));
        self->answers = answers;
        self->step = step->iter;
    }
    if (!(self->scores[CV_SAMPLES] > 0))
        return RN_OK;
    for (int i = 0; self->step == step->iter && i < CV_SCORES; i++)
        RN_TRY(rn_publish(hook, RN_VAL, names[i], self->scores[i]));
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
