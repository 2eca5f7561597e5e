/* A sparse confusion matrix: one entry for each sample, sorted when it is read. */
#ifndef METRICS_CONFUSION_H
#define METRICS_CONFUSION_H

#include <runner/hook.h>

typedef struct verdict {
    int32_t label, predicted;
    float log_score; /* of the label */
    float top_score; /* the predicted class's; no logarithm */
} verdict;

/* The macro F1, over the classes that have samples or were predicted, and the mean recall of those
 * that have samples. */
rn_status average_over_classes(rn_hook *, const verdict *, int64_t count, double *f1,
                               double *recall);

/* Publishes the tables "classes" (precision, recall and F1) and "confusion". */
rn_status publish_tables(rn_hook *, verdict *, int64_t count);

#endif
