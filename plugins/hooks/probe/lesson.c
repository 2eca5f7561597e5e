#include "lesson.h"

#include <runner/loss.h>

#include <math.h>
#include <stdlib.h>

rn_status lesson_open(rn_hook *hook, lesson *self, const features *features)
{
    const rn_run_info *run = hook->run;

    *self = (lesson){.features = features,
                     .samples = run->samples[RN_TRAIN],
                     .classes = run->classes,
                     .run = run,
                     .labels = run->labels[RN_TRAIN],
                     .folds = deal_folds(run),
                     .originals = calloc((size_t)run->samples[RN_TRAIN], sizeof(int64_t)),
                     .class_counts = calloc((size_t)run->classes, sizeof(int64_t)),
                     .class_folds = calloc((size_t)run->classes, 1),
                     .rarities = calloc((size_t)run->classes, sizeof(double))};
    NEED(hook, self->folds && self->originals && self->class_counts && self->class_folds &&
                   self->rarities);
    return find_head(hook, &self->head);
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

slopes loss_of_logit(const lesson *self, int64_t sample, int64_t class, double logit)
{
    const rn_run_info *run = self->run;
    const double target = run->targets[RN_TRAIN][sample * self->classes + class];

    if (run->task == RN_REGRESSION) {
        const double error = logit - (target - run->target_mean[class]) / run->target_std[class];

        return (slopes){error * error / 2, error, 1};
    }
    const double log_score = rn_log_sigmoid(logit), score = exp(log_score);

    return (slopes){(1 - target) * logit - log_score, score - target, score * (1 - score)};
}

void lesson_close(lesson *self)
{
    free(self->folds);
    free(self->originals);
    free(self->class_counts);
    free(self->class_folds);
    free(self->rarities);
}
