#include "lesson.h"

#include <runner/loss.h>

#include <math.h>
#include <stdlib.h>

enum { FEWEST_AT_AN_END = 3 };
#define LEAST_SHARE_AT_AN_END 0.05

/* A number has ends if most samples are at one of them, and each has its share. A straight line
 * would spend its weights on making the plainest of those samples no more extreme than the rest. */
static void find_ends(lesson *self, int64_t column)
{
    const rn_run_info *run = self->run;
    const float *numbers = run->targets[RN_TRAIN] + column;
    float low = INFINITY, high = -INFINITY;
    int64_t at_low = 0, at_high = 0;

    for (int64_t sample = 0; sample < self->samples; sample++) {
        low = fminf(low, numbers[sample * self->classes]);
        high = fmaxf(high, numbers[sample * self->classes]);
    }
    for (int64_t sample = 0; sample < self->samples; sample++) {
        at_low += numbers[sample * self->classes] == low;
        at_high += numbers[sample * self->classes] == high;
    }
    const int64_t fewer = at_low < at_high ? at_low : at_high;

    if (low == high || 2 * (at_low + at_high) <= self->samples || fewer < FEWEST_AT_AN_END ||
        (double)fewer < LEAST_SHARE_AT_AN_END * (double)self->samples)
        return;
    self->lows[column] = (float)((low - run->target_mean[column]) / run->target_std[column]);
    self->spans[column] = (float)((high - low) / run->target_std[column]);
}

rn_status lesson_open(rn_hook *hook, lesson *self, const features *features)
{
    const rn_run_info *run = hook->run;

    *self = (lesson){.features = features,
                     .samples = run->samples[RN_TRAIN],
                     .classes = run->classes,
                     .run = run,
                     .labels = run->labels[RN_TRAIN],
                     .lows = calloc((size_t)run->classes, sizeof(float)),
                     .spans = calloc((size_t)run->classes, sizeof(float)),
                     .folds = deal_folds(run),
                     .originals = calloc((size_t)run->samples[RN_TRAIN], sizeof(int64_t)),
                     .class_counts = calloc((size_t)run->classes, sizeof(int64_t)),
                     .class_folds = calloc((size_t)run->classes, 1),
                     .rarities = calloc((size_t)run->classes, sizeof(double))};
    NEED(hook, self->lows && self->spans && self->folds && self->originals && self->class_counts &&
                   self->class_folds && self->rarities);
    RN_TRY(find_head(hook, &self->head));
    for (int64_t c = 0; run->task == RN_REGRESSION && self->head.ends && c < run->classes; c++)
        find_ends(self, c);
    return RN_OK;
}

void count_classes(lesson *self)
{
    double samples = 0, classes = 0;

    for (int64_t c = 0; c < self->classes; c++)
        self->class_counts[c] = self->class_folds[c] = 0;
    for (int64_t sample = 0; sample < self->samples; sample++)
        if (counts(self, sample)) {
            self->class_counts[self->labels[sample]]++;
            self->class_folds[self->labels[sample]] |= (uint8_t)(1 << self->folds[sample]);
        }
    for (int64_t c = 0; c < self->classes; c++) {
        samples += (double)self->class_counts[c];
        classes += self->class_counts[c] > 0;
    }
    self->mean_count = samples / fmax(1, classes);
    /* A class with no samples must not be helped for being rare. */
    for (int64_t c = 0; c < self->classes; c++)
        self->rarities[c] =
            -log(self->class_counts[c] ? (double)self->class_counts[c] : fmax(1, samples));
}

lesson lesson_of_column(const lesson *whole, int64_t column)
{
    lesson self = *whole;

    self.first_column = column;
    self.classes = 1;
    return self;
}

static slopes cross_entropy_of(double logit, double target, double weight)
{
    const double log_score = rn_log_sigmoid(logit), score = exp(log_score);

    return (slopes){weight * ((1 - target) * logit - log_score), weight * (score - target),
                    weight * score * (1 - score)};
}

slopes loss_of_logit(const lesson *self, int64_t sample, int64_t class, double logit)
{
    const rn_run_info *run = self->run;
    const int64_t column = self->first_column + class;
    const double target = run->targets[RN_TRAIN][sample * run->classes + column];

    if (run->task != RN_REGRESSION)
        return cross_entropy_of(logit, target, 1);
    const double number = (target - run->target_mean[column]) / run->target_std[column];
    const double span = self->spans[column], error = logit - number;

    /* The weight lets about the same penalty suit both kinds of number. */
    if (span > 0)
        return cross_entropy_of(logit, (number - self->lows[column]) / span, span * span);
    return (slopes){error * error / 2, error, 1};
}

double value_of_logit(const lesson *self, int64_t class, double logit)
{
    const rn_run_info *run = self->run;
    const int64_t column = self->first_column + class;
    const double score = 1 / (1 + exp(-logit)), span = self->spans[column];

    if (run->task != RN_REGRESSION)
        return score;
    return (span > 0 ? self->lows[column] + span * score : logit) * run->target_std[column] +
           run->target_mean[column];
}

void lesson_close(lesson *self)
{
    free(self->lows);
    free(self->spans);
    free(self->folds);
    free(self->originals);
    free(self->class_counts);
    free(self->class_folds);
    free(self->rarities);
}
