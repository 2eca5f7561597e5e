/* How far an accuracy, and the model's own scores, can be trusted. */
#ifndef METRICS_CERTAINTY_H
#define METRICS_CERTAINTY_H

#include "bootstrap.h"
#include "confusion.h"

/* Wilson's 95% interval for the share correct / count. */
interval wilson_interval(int64_t correct, int64_t count);

/* The expected calibration error: how far the top scores are from the share of right answers, in
 * 15 equal bins of score, each weighted by its samples. The verdicts' order does not matter. */
double calibration_error(const verdict *, int64_t count);

#endif
