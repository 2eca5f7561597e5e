/* The state of the metrics hook, and its two ways of scoring a pass. */
#ifndef METRICS_METRICS_H
#define METRICS_METRICS_H

#include "backlog.h"
#include "confusion.h"
#include "held_out.h"
#include "recent.h"

enum { SAMPLES, CORRECT, IN_TOP_K, COUNTS };

typedef struct metrics {
    int64_t top_k;
    int32_t auroc;
    bool fit_thresholds;

    const rn_tensor *epoch_loss; /* on the device, so that adding to it stalls nothing */
    int64_t epoch_samples;
    double loss; /* the sum over this pass */
    cross_validation cross_validation;

    /* For one label a sample. */
    char top_k_name[32]; /* empty if k covers every class */
    int64_t counts[COUNTS];
    backlog backlog;
    verdict *verdicts; /* of this rank's samples */
    float *log_scores; /* likewise, a row for each; NULL without AUROC */

    /* For tags and numbers. */
    sheet sheet;
    recent_scores recent; /* only while thresholds are fitted */
} metrics;

/* The first two are called for a phase that has samples: in `create`, and at before_run. */
typedef struct scorer {
    rn_status (*declare)(rn_hook *, int32_t phase);
    rn_status (*prepare)(rn_hook *, int32_t phase);
    rn_callback *before_pass, *after_batch, *after_pass;
} scorer;

extern const scorer label_scorer, value_scorer;

#endif
