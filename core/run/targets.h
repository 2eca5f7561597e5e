/* What the samples should be answered with, in any task. */
#ifndef RUNNER_TARGETS_H
#define RUNNER_TARGETS_H

#include <runner/private/source.h>

/* Fills in the info's task, labels and targets. It has the samples and the classes already. */
rn_status list_targets(rn_run_info *, const rn_source *, pool *);
/* One sample's row of rn_step.targets; or for a single label, of its soft labels. */
void write_targets(const rn_run_info *, int32_t split, int64_t sample, int32_t label, float *row);
/* What `values` of <runner/scores.h> gives for a class. */
double value_of(const rn_run_info *, int64_t class, double log_score);

#endif
