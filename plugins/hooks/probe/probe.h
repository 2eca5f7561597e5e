/* The hook `probe` fits the model's last layer to the features of a pretrained network:
 *
 *     features.c   gathers the features, through extractor.c and its cache
 *     search.c     tries recipes of logistic.c, and judge.c compares and calibrates them
 *     tuning.c     fine-tunes the layers that are not frozen, if the run has epochs */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include "search.h"

/* A weight that fine-tuning changes. */
typedef struct tuned_weight {
    const rn_tensor *live;
    const rn_tensor *first;  /* as it was loaded */
    const rn_tensor *change; /* the mean of the rounds' changes, as far as they are over */
} tuned_weight;

typedef struct probe {
    features features; /* first, for gather_features */
    double reach, penalty;
    int32_t balance;

    lesson lesson;
    finding found;
    int64_t is_fitted;

    /* For fine-tuning: */
    int64_t epochs; /* of a round */
    int64_t rounds; /* that are over */
    tuned_weight *weights;
    int64_t weight_count;
    float *tuned_logits; /* each sample's, from the round that left it out */
} probe;

/* Gives the model one of the finding's heads. */
rn_status install_head(rn_hook *, int fit, calibration);

/* tuning.c */
rn_status prepare_tuning(rn_hook *);
rn_status begin_tuning(rn_hook *);
/* Ends a round if its steps are done. */
rn_status settle_rounds(rn_hook *, const rn_step *);
rn_status leave_out_copies(rn_hook *, const rn_step *);
void plan_rate(rn_hook *, rn_step_plan *);

#endif
