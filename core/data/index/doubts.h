/* Names alone can make a folder of classes look like a data set with splits. */
#ifndef RUNNER_DOUBTS_H
#define RUNNER_DOUBTS_H

#include "core/data/index/contents.h"

/* For a root that no list labels: makes it none if its "train" is one class among others. */
rn_status tell_splits_from_classes(contents *root, const source *);
/* Fails if a folder that could be a class has a sample that none of these lists names. */
rn_status expect_all_listed(const contents *, const source *, const char *const parts[SPLITS]);

#endif
