/* The cross-validated scores, from the held-out answers that another hook offers. */
#ifndef METRICS_HELD_OUT_H
#define METRICS_HELD_OUT_H

#include "rubric.h"

enum { CV_SCORES = 1 + MAX_MARKS }; /* the number of samples comes first */

typedef struct cross_validation {
    const void *answers; /* the latest that this process has scored */
    double scores[CV_SCORES];
    int64_t step; /* of the model that the scores are of */
} cross_validation;

/* Scores any new answers, having first fitted the tags' thresholds to them if that is wanted. */
rn_status score_held_out(rn_hook *, const rn_step *, cross_validation *, bool fits_thresholds);
bool is_of_step(const cross_validation *, const rn_step *);
/* Before a save: publishes the scores if they are of this step. */
rn_status publish_cross_validation(rn_hook *, const rn_step *, cross_validation *);
/* The answers are not offered again after a resume, which may save the same step once more. */
rn_status restore_cross_validation(rn_hook *, cross_validation *);

#endif
