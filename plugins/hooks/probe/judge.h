/* Compares candidates by their held-out logits, and calibrates their scores.
 *
 * Every class weighs alike here, so that a rare one is not given up for the sake of the others. */
#ifndef PROBE_JUDGE_H
#define PROBE_JUDGE_H

#include "lesson.h"

#include <runner/scores.h>

/* Logit c becomes sharpness * logit - rarity * log(the count of class c). */
typedef struct calibration {
    double sharpness, rarity;
    double loss; /* the mean cross entropy that is then left */
} calibration;

/* `left_out` is a fold whose samples are to have no say, or ON_ALL. */
calibration calibrate(const lesson *, const float *held_out, int left_out);
double shift_of(const lesson *, calibration, int64_t class);

/* The one with the least loss, and its calibration. Of equals, the first. */
int best_candidate(const lesson *, float *const *held_out, int count, int left_out, calibration *);

/* As <runner/scores.h> takes them. The one that does not suit the task is NULL. */
typedef struct answers {
    rn_held_out *classes;
    float *values;
} answers;

/* Each fold's answers come from the candidate and the calibration that the other folds choose, so
 * that choosing does not flatter the score. */
void answer_held_out(const lesson *, float *const *held_out, int count, answers);
/* For the run to score, along with its validation set. */
void offer_answers(rn_hook *, answers);

#endif
