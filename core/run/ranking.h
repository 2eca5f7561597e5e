#ifndef RUNNER_RANKING_H
#define RUNNER_RANKING_H

#include <runner/runner.h>

/* The `count` likeliest classes, of at least as many. Of equal ones, the lower comes first. Tags
 * that reach their thresholds come before the others, and numbers keep their order, with their
 * values as scores. Fails if there are no scores, as the logits were not finite. */
rn_status rank_classes(const double *log_scores, const rn_run_info *, rn_prediction *top,
                       int64_t count);

/* How many of those the sample has: its one class, its tags, or all of its numbers. */
int64_t count_given(const rn_run_info *, const rn_prediction *top, int64_t count);

#endif
