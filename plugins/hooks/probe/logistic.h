/* Logistic regression, or ridge for numbers, on standardised features: once without each fold, and
 * once on all. */
#ifndef PROBE_LOGISTIC_H
#define PROBE_LOGISTIC_H

#include "lesson.h"

typedef struct recipe {
    double reach; /* how much each further part of the features weighs, where the first weighs 1 */
    double penalty; /* on the squares of the weights */
    bool balances;  /* each class weighs alike, and not each sample */
} recipe;

/* `heads` has FITS heads, and gives the search its start. `held_out` gets each sample's logits from
 * the head that has not learnt from it. False for lack of memory. */
bool fit_heads(const lesson *, recipe, float *heads, float *held_out);
void apply_head(const lesson *, const float *head, int64_t sample, float *logits);

#endif
