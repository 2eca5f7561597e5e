/* The area under the ROC curve of each class against the rest, as a count of pairs. */
#ifndef METRICS_AUROC_H
#define METRICS_AUROC_H

#include "confusion.h"

/* This rank's samples. */
typedef struct own_scores {
    const verdict *verdicts;
    const float *log_scores; /* count x classes */
    int64_t count;
} own_scores;

/* The mean over the classes that have samples, or the second's if there are only two classes. It is
 * NaN if all samples are of one class. Every rank calls this with all ranks' verdicts, which it
 * sorts. */
rn_status measure_auroc(rn_hook *, verdict *all, int64_t count, own_scores, double *auroc);

#endif
