/* Names alone can make a folder of classes look like a data set with splits. */
#ifndef VISION_DOUBTS_H
#define VISION_DOUBTS_H

#include "contents.h"

/* For a root that no list labels: makes it none if its "train" is one class among others. */
rn_status tell_splits_from_classes(contents *root, const location *);
/* Fails if a folder that could be a class has a sample that none of these lists names, or if it is
 * named as one of their classes and they give a sample in it another. */
rn_status expect_lists_to_agree(const contents *, const location *,
                                const char *const parts[RN_SPLITS]);

#endif
