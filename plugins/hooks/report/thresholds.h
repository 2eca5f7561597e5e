/* What a user gains by keeping only the answers whose score reaches a threshold. Both functions
 * take verdicts with the most confident first, and give rows of threshold, answers kept, and right
 * ones among those. */
#ifndef REPORT_THRESHOLDS_H
#define REPORT_THRESHOLDS_H

#include "verdicts.h"

/* Up to a hundred rows, evenly spread over the answers, for a curve. */
json_t *even_thresholds(const verdict *sorted, int64_t count);
/* A few round thresholds, for a table. */
json_t *round_thresholds(const verdict *sorted, int64_t count);

#endif
