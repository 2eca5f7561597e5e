/* How well the scores of one tag find the samples that have it. */
#ifndef METRICS_PRECISION_H
#define METRICS_PRECISION_H

#include "sheet.h"

/* A place in the ranking of a sheet's rows, from the highest score down. */
typedef struct place {
    double score;
    int32_t row;
    bool has_tag, ends_tie; /* no threshold can part equal scores */
} place;

/* At the model's threshold. */
typedef struct tag_tally {
    int64_t samples, given, correct;
} tag_tally;

/* Fills a place for each row. The sheet must be finite. */
void rank_by_tag(const sheet *, int64_t tag, place *);
/* As scikit-learn's, with each row counted `weights` times, or once for NULL. NaN if no sample has
 * the tag. */
double average_precision(const place *, int64_t count, const int32_t *weights);
tag_tally tally_tag(const sheet *, int64_t tag);

#endif
