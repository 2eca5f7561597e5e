/* What the model made of each sample that it was scored on, and a summary of bounded size. */
#ifndef REPORT_VERDICTS_H
#define REPORT_VERDICTS_H

#include "../metrics/backlog.h"

#include <runner/scores.h>

#include <jansson.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct verdict {
    int64_t sample;
    int32_t label, predicted;
    double confidence; /* the predicted class's score; 0 if the model gave none */
} verdict;

/* Fills a verdict for each row. */
void judge_rows(rn_hook *, const scored_rows *, verdict *);

/* An object with the number of "samples" and of "wrong" ones, and:
 *   "classes":  rows of name, samples, predicted and correct; of too many, the most confused
 *   "cells":    label, prediction and count in turn, by position in "classes"; the largest first
 *   "mistakes": the most confident, each with its sample, label, predicted and confidence,
 *               and the predicted "class" by number
 *   "curve" and "thresholds": as thresholds.h gives them
 * Reorders the verdicts. */
json_t *summarize(const rn_run_info *, verdict *, int64_t count);
/* The same, of the training samples that have a held-out answer. NULL if none has. */
json_t *summarize_held_out(const rn_run_info *, const rn_held_out *);

json_t *mistake_row(const rn_run_info *, const verdict *);

#endif
