/* Fits each tag's threshold to scores of training samples, and gives them to the host. */
#ifndef METRICS_THRESHOLDS_H
#define METRICS_THRESHOLDS_H

#include "sheet.h"

/* Scores are counted by their logits, in eighths from -8 to 8. The outer bins take the rest. */
enum { BINS_A_UNIT = 8, SCORE_BINS = 16 * BINS_A_UNIT };

/* How many samples without a tag, and with it, have a score in each bin. */
typedef struct histogram {
    int64_t counts[2][SCORE_BINS];
} histogram;

void count_score(histogram *, bool has_tag, double score);

/* To one histogram for each tag. */
rn_status fit_to_histograms(rn_hook *, const histogram *);
rn_status fit_to_sheet(rn_hook *, const sheet *);

#endif
