/* Sums up the training samples as the directions of their features: some centres for each class. */
#ifndef PROBE_CENTRES_H
#define PROBE_CENTRES_H

#include "lesson.h"

/* Each is a mean of several samples, of length 1, over the first `width` features. */
typedef struct centres {
    float *values;
    int64_t count, width;
} centres;

int64_t most_centres(int64_t classes);
void make_unit(float *vector, int64_t width);
/* From features that have been made units, without those of a fold unless that is ON_ALL. The
 * values have room for most_centres. False for lack of memory. */
bool find_centres(const lesson *, int left_out, centres *);
/* The cosine between a unit and the nearest centre; -1 if there is none. */
float similarity_to(const centres *, const float *unit, int64_t *nearest);

#endif
