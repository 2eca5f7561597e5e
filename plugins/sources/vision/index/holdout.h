/* Validation data taken out of the training data. */
#ifndef VISION_HOLDOUT_H
#define VISION_HOLDOUT_H

#include "dataset.h"

/* Moves data.holdout of each class from `train` to `val`, as nearly as can be done without parting
 * a group, or copies of a sample. */
rn_status hold_out(dataset *train, dataset *val, int64_t classes, int64_t seed);

/* groups.c: links each sample to the next of its group, in a ring. Most are rings of one. */
rn_status link_groups(const dataset *, pool *scratch, int64_t *next);
/* As rn_run_info.groups. It reads no file, so copies are not among them. */
rn_status list_groups(const dataset *, const int64_t **firsts);

#endif
