#include "judge.h"

#include <math.h>

enum { NEWTON_STEPS = 30, MOST_HALVINGS = 12 };

/* Pulls the two numbers towards 1 and 0, a little. That decides where
 * the samples cannot. */
#define PRIOR 0.25
#define LEAST_SHARPNESS 0.05

/* The only sample of a class leaves nothing to learn it from. */
static bool can_be_judged(const lesson *lesson, int64_t sample)
{
    return counts(lesson, sample) && is_in_several_folds(lesson, lesson->labels[sample]);
}

double shift_of(const lesson *lesson, calibration self, int64_t class)
{
    return self.rarity * lesson->rarities[class];
}

static double log_total_of(const lesson *lesson, calibration self, const float *logits)
{
    double highest = -INFINITY, total = 0;

    for (int64_t c = 0; c < lesson->classes; c++) {
        const double logit = self.sharpness * logits[c] + self.rarity * lesson->rarities[c];

        highest = logit > highest ? logit : highest; /* fmax crashes GCC 12 for aarch64 here */
    }
    for (int64_t c = 0; c < lesson->classes; c++)
        total += exp(self.sharpness * logits[c] + self.rarity * lesson->rarities[c] - highest);
    return highest + log(total);
}

/* The loss, with its gradient and its Hessian for the two numbers. */
typedef struct bowl {
    double loss, weight, gradient[2], hessian[2][2];
} bowl;

/* However few mistakes the samples show, the next could be one. So, as in Platt's scaling, each
 * label gives a little of its weight to the other classes: in all, as much as one sample has. */
static double doubt_of(const lesson *lesson)
{
    return lesson->classes > 1 ? 1 / (lesson->mean_count * (double)lesson->classes + 2) : 0;
}

static void add_sample(bowl *self, const lesson *lesson, calibration at, const float *logits,
                       int32_t label)
{
    const double weight = balancing_weight(lesson, label), doubt = doubt_of(lesson);
    const double log_total = log_total_of(lesson, at, logits);
    double wanted[2] = {0}, mean[2] = {0}, square[2][2] = {{0}};

    for (int64_t c = 0; c < lesson->classes; c++) {
        const double x[] = {logits[c], lesson->rarities[c]};
        const double score = exp(at.sharpness * x[0] + at.rarity * x[1] - log_total);
        const double target = c == label ? 1 - doubt : doubt / (double)(lesson->classes - 1);

        for (int i = 0; i < 2; i++) {
            wanted[i] += target * x[i];
            mean[i] += score * x[i];
            for (int j = 0; j < 2; j++)
                square[i][j] += score * x[i] * x[j];
        }
    }
    self->weight += weight;
    self->loss += weight * (log_total - at.sharpness * wanted[0] - at.rarity * wanted[1]);
    for (int i = 0; i < 2; i++) {
        self->gradient[i] += weight * (mean[i] - wanted[i]);
        for (int j = 0; j < 2; j++)
            self->hessian[i][j] += weight * (square[i][j] - mean[i] * mean[j]);
    }
}

/* Tags and numbers have only a sharpness. */
static void add_each_logit(bowl *self, const lesson *lesson, calibration at, const float *logits,
                           int64_t sample)
{
    self->weight += (double)lesson->classes;
    for (int64_t c = 0; c < lesson->classes; c++) {
        const slopes here = loss_of_logit(lesson, sample, c, at.sharpness * logits[c]);

        self->loss += here.loss;
        self->gradient[0] += here.first * logits[c];
        self->hessian[0][0] += here.second * logits[c] * logits[c];
    }
}

static bowl bowl_at(const lesson *lesson, const float *held_out, int left_out, calibration at)
{
    const double off[] = {at.sharpness - 1, at.rarity};
    bowl self = {PRIOR * (off[0] * off[0] + off[1] * off[1]) / 2,
                 0,
                 {PRIOR * off[0], PRIOR * off[1]},
                 {{PRIOR, 0}, {0, PRIOR}}};

    for (int64_t sample = 0; sample < lesson->samples; sample++)
        if (!can_be_judged(lesson, sample) || lesson->folds[sample] == left_out)
            continue;
        else if (lesson->run->task == RN_SINGLE_LABEL)
            add_sample(&self, lesson, at, held_out + sample * lesson->classes,
                       lesson->labels[sample]);
        else
            add_each_logit(&self, lesson, at, held_out + sample * lesson->classes, sample);
    return self;
}

/* The loss is convex in both, so Newton's method will do. */
calibration calibrate(const lesson *lesson, const float *held_out, int left_out)
{
    calibration best = {.sharpness = 1};
    bowl here = bowl_at(lesson, held_out, left_out, best);

    for (int step = 0, halvings = 0; step < NEWTON_STEPS && halvings < MOST_HALVINGS; step++) {
        const double *g = here.gradient, a = here.hessian[0][0], b = here.hessian[0][1],
                     d = here.hessian[1][1];
        const double move[] = {(d * g[0] - b * g[1]) / (a * d - b * b),
                               (a * g[1] - b * g[0]) / (a * d - b * b)};

        if (move[0] * g[0] + move[1] * g[1] < 1e-3)
            break;
        const calibration next = {fmax(LEAST_SHARPNESS, best.sharpness - ldexp(move[0], -halvings)),
                                  best.rarity - ldexp(move[1], -halvings), 0};
        const bowl there = bowl_at(lesson, held_out, left_out, next);

        halvings = there.loss < here.loss ? 0 : halvings + 1;
        if (halvings == 0) {
            best = next;
            here = there;
        }
    }
    best.loss = here.loss / fmax(1, here.weight);
    return best;
}

int best_candidate(const lesson *lesson, float *const *held_out, int count, int left_out,
                   calibration *calibrated)
{
    int best = 0;

    for (int i = 0; i < count; i++) {
        const calibration own = calibrate(lesson, held_out[i], left_out);

        if (i == 0 || own.loss < calibrated->loss) {
            *calibrated = own;
            best = i;
        }
    }
    return best;
}

static rn_held_out answer_of(const lesson *lesson, calibration at, const float *logits,
                             int32_t label)
{
    const double log_total = log_total_of(lesson, at, logits);
    rn_held_out answer = {0};

    for (int32_t c = 0; c < lesson->classes; c++) {
        const float score =
            (float)exp(at.sharpness * logits[c] + shift_of(lesson, at, c) - log_total);

        if (score > answer.score) {
            answer.predicted = c;
            answer.score = score;
        }
        if (c == label)
            answer.label_score = score;
    }
    return answer;
}

/* `logits` is NULL for a sample that has no answer. */
static void write_values(const lesson *lesson, calibration at, const float *logits, float *values)
{
    for (int64_t c = 0; c < lesson->classes; c++)
        values[c] = logits ? (float)value_of_logit(lesson, c, at.sharpness * logits[c]) : NAN;
}

void answer_held_out(const lesson *lesson, float *const *held_out, int count, answers answers)
{
    const float *chosen[FOLDS];
    calibration calibrations[FOLDS] = {0};

    for (int fold = 0; fold < FOLDS; fold++)
        chosen[fold] = held_out[best_candidate(lesson, held_out, count, fold, &calibrations[fold])];
    for (int64_t sample = 0; sample < lesson->samples; sample++) {
        const int64_t original = lesson->originals[sample];
        /* A copy tells something new only if it has another label. */
        const bool has_answer =
            original != ABSENT && can_be_judged(lesson, original) &&
            (original == sample || lesson->labels[original] != lesson->labels[sample]);
        const int fold = has_answer ? lesson->folds[original] : 0;

        const float *logits = has_answer ? chosen[fold] + original * lesson->classes : NULL;

        if (answers.values)
            write_values(lesson, calibrations[fold], logits,
                         answers.values + sample * lesson->classes);
        else
            answers.classes[sample] =
                logits ? answer_of(lesson, calibrations[fold], logits, lesson->labels[sample])
                       : (rn_held_out){.predicted = -1};
    }
}

void offer_answers(rn_hook *hook, answers answers)
{
    rn_model_scores(hook)->offer_held_out(hook, answers.classes);
    rn_model_scores(hook)->offer_held_out_values(hook, answers.values);
    rn_request_validation(hook);
}
