/* What the model made of each validation sample, and a summary of bounded size. */
#ifndef REPORT_VERDICTS_H
#define REPORT_VERDICTS_H

#include <runner/hook.h>

#include <jansson.h>

typedef struct verdict {
    int64_t sample;
    int32_t label, predicted;
    double confidence; /* the probability given to a wrong answer; 0 for a right one */
} verdict;

/* Fills step->count verdicts. */
rn_status judge_batch(rn_hook *, const rn_step *, verdict *);

/* An object with the number of "samples" and of "wrong" ones, and:
 *   "classes":  rows of name, samples, predicted and correct; of too many, the most confused
 *   "cells":    label, prediction and count in turn, by position in "classes"; the largest first
 *   "mistakes": the most confident, each with its sample, label, predicted and confidence
 * Reorders the verdicts. */
json_t *summarize(const rn_run_info *, verdict *, int64_t count);

#endif
