/* Finds the recipe whose heads answer the held-out samples best. */
#ifndef PROBE_SEARCH_H
#define PROBE_SEARCH_H

#include "judge.h"
#include "logistic.h"

/* What the user has settled; the rest is searched for. */
typedef struct wishes {
    double reach, penalty; /* NaN if open */
    int32_t balance;
} wishes;

enum { BALANCE_NO, BALANCE_YES, BALANCE_AUTO };

typedef struct finding {
    recipe *recipes; /* one for each number, or a single one for all classes or tags */
    calibration calibration;
    float *heads;    /* FITS of them, for the features as the model gives them */
    float *held_out; /* each sample's logits, before that calibration */
    answers answers;
} finding;

/* These are false for lack of memory. Close a finding even then. */
bool finding_open(finding *, const lesson *);
/* It standardises the lesson's features in place. */
bool search_heads(const lesson *, wishes, finding *);
void finding_close(finding *);

#endif
