/* The cross-validated scores, from the held-out answers that another hook offers. */
#ifndef METRICS_HELD_OUT_H
#define METRICS_HELD_OUT_H

#include <runner/scores.h>

enum { CV_SAMPLES, CV_TOP1, CV_TOP1_LOW, CV_TOP1_HIGH, CV_MEAN_RECALL, CV_ECE, CV_SCORES };

typedef struct cross_validation {
    const rn_held_out *answers; /* the latest that this process has scored */
    double scores[CV_SCORES];
    int64_t step; /* of the model that the scores are of */
} cross_validation;

/* Before a save: scores any new answers, and publishes the scores if they are of this step. */
rn_status publish_cross_validation(rn_hook *, const rn_step *, cross_validation *);
/* The answers are not offered again after a resume, which may save the same step once more. */
rn_status restore_cross_validation(rn_hook *, cross_validation *);

#endif
