/* The plugins of data.augment. */
#ifndef VISION_AUGMENTS_H
#define VISION_AUGMENTS_H

#include "../settings.h"

#include <runner/pixels.h>

typedef VECTOR(rn_live_instance *) augments;

rn_status open_augments(rn_source *, rn_texts names, augments *);

/* On any thread. A plugin's failure is no fault of the sample's, and sets `is_fatal`. */
rn_status apply_augments(const augments *, pool *scratch, const rn_sample_request *, rn_pixels,
                         bool *is_fatal);

#endif
