/* Samples that are the same file, or have the same bytes. */
#ifndef VISION_COPIES_H
#define VISION_COPIES_H

#include "dataset.h"

/* Mixes a block from the middle of a file into `hash`, since headers are often alike. False if
 * there is nothing to read. Checkpoints hold digests that are made with it. */
bool hash_middle(const char *path, uint64_t *hash);

/* Mixes in all of a sample that data.dataset gives. False if it cannot be read. */
bool hash_supplied(const readers *, const record *, uint64_t *hash);

/* A number for each sample, which copies share. Excerpts of one video count as copies. */
rn_status mark_copies(const dataset *, uint64_t *marks);
bool are_copies(const readers *, const char *one, const char *other);
/* Sets scored->also_trained. */
rn_status count_also_trained(const dataset *trained, dataset *scored);

#endif
