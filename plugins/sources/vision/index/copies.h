/* Samples that are the same file, or have the same bytes. */
#ifndef VISION_COPIES_H
#define VISION_COPIES_H

#include "dataset.h"

/* A number for each sample, which copies share. Excerpts of one video count as copies. */
rn_status mark_copies(const dataset *, uint64_t *marks);
bool are_copies(const readers *, const char *one, const char *other);
/* Sets scored->also_trained. */
rn_status count_also_trained(const dataset *trained, dataset *scored);

#endif
