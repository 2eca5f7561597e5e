/* A sparse confusion matrix: one entry for each sample, sorted when it is read. */
#ifndef METRICS_CONFUSION_H
#define METRICS_CONFUSION_H

#include <runner/hook.h>

typedef struct verdict {
    int32_t label, predicted;
} verdict;

/* Publishes the tables "classes" (precision, recall and F1) and "confusion". */
rn_status publish_tables(rn_hook *, verdict *, int64_t count);

#endif
