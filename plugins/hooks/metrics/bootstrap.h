/* A 95% interval for any score, from how it varies when the samples are drawn again. */
#ifndef METRICS_BOOTSTRAP_H
#define METRICS_BOOTSTRAP_H

#include "sheet.h"

typedef struct interval {
    double low, high;
} interval;

/* The score if each row counted that many times, or once for NULL. NaN if there is then none. */
typedef double weighted_score(const void *context, const int32_t *weights);

/* Fills three marks: the score and the ends of its interval, kept between `limits`. The draws are
 * the same each time. */
rn_status score_with_interval(rn_hook *, const sheet *, weighted_score *, const void *context,
                              interval limits, double *marks);

#endif
