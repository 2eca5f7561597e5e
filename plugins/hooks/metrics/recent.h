/* The scores that the latest training batches got, for fitting thresholds at no further cost.
 *
 * Training is cut into stretches of one epoch, or of a quarter of the run so far if that is less.
 * The current stretch and the one before it are kept, as counts, which add up exactly. */
#ifndef METRICS_RECENT_H
#define METRICS_RECENT_H

#include "thresholds.h"

typedef struct recent_scores {
    /* Three histograms for each tag: see the enum in recent.c. The owner frees them. */
    histogram *counts;
    double seen, in_stretch; /* samples, of all ranks */
} recent_scores;

/* All ranks call each of these. */
rn_status open_recent_scores(rn_hook *, recent_scores *);
rn_status add_recent_scores(rn_hook *, const rn_step *, recent_scores *);
/* Before a fit or a save: every rank gets what each has counted. */
rn_status pool_recent_scores(rn_hook *, recent_scores *);
rn_status fit_to_recent_scores(rn_hook *, const recent_scores *);

#endif
