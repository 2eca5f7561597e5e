/* What a head learns from: the training samples, their folds, and which of them count. */
#ifndef PROBE_LESSON_H
#define PROBE_LESSON_H

#include "features.h"
#include "folds.h"

/* A head is fitted without each fold, and then on all of them. */
enum { ON_ALL = FOLDS, FITS };

typedef struct lesson {
    const features *features;
    head head;
    int64_t samples, classes;
    int64_t first_column; /* of the run's targets; a lesson may be about just one of them */
    const rn_run_info *run;
    const int32_t *labels; /* tags and numbers have a single class here */
    float *lows, *spans;   /* of standardised numbers that have ends; for others, 0 */
    int8_t *folds;
    int64_t *originals; /* as the features' first were */
    /* Of the samples that count: */
    int64_t *class_counts;
    uint8_t *class_folds; /* a bit for each fold that has some of the class */
    double *rarities;     /* each count's negative logarithm */
    double mean_count;
} lesson;

/* Close it even after a failure. Once `originals` is filled in, count the classes. */
rn_status lesson_open(rn_hook *, lesson *, const features *);
void count_classes(lesson *);
void lesson_close(lesson *);

/* It borrows the whole lesson's arrays. */
lesson lesson_of_column(const lesson *, int64_t column);

/* A copy does not, or it would be scored by a head that has learnt from its original. */
static inline bool counts(const lesson *self, int64_t sample)
{
    return self->originals[sample] == sample;
}

/* Otherwise no head is asked about the class that has also learnt it. */
static inline bool is_in_several_folds(const lesson *self, int64_t class)
{
    return self->class_folds[class] & (self->class_folds[class] - 1);
}

static inline double balancing_weight(const lesson *self, int32_t label)
{
    return self->mean_count / (double)self->class_counts[label];
}

/* For tags and numbers: the loss of one of a sample's logits, with its first two derivatives. */
typedef struct slopes {
    double loss, first, second;
} slopes;

slopes loss_of_logit(const lesson *, int64_t sample, int64_t class, double logit);

/* A tag's score, or a number in the user's units. */
double value_of_logit(const lesson *, int64_t class, double logit);

/* A head's numbers: for each class, a weight for each feature and then the bias. */
static inline int64_t head_size(const lesson *self)
{
    return self->classes * (self->head.width + 1);
}

#endif
