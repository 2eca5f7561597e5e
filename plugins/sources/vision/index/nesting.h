/* Folders that would pass for classes, when the classes are a level above or below them. */
#ifndef VISION_NESTING_H
#define VISION_NESTING_H

#include "location.h"

/* For a folder of classes. Folders that are all known to be classes pass. */
rn_status expect_classes_on_top(const location *, const dataset *);
/* For a list that is labelled by its files' folders: church/outdoor is not market/outdoor. */
rn_status expect_one_folder_each(const dataset *);

#endif
