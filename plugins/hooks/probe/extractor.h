/* Gives one layer's output for samples: from the cache, or else by running the layers before it.
 *
 * Kernels round differently in batches of different sizes. The layers therefore always get a batch
 * of one size, so that a sample's values do not depend on which others were cached already. */
#ifndef PROBE_EXTRACTOR_H
#define PROBE_EXTRACTOR_H

#include "cache.h"

enum { EXTRACTION_BATCH = 8 };

typedef struct extractor {
    const char *layer;
    int64_t position; /* the layer's */
    bool caches;
    int64_t width; /* of a sample's output */
    cache cache;
    /* The samples that wait for a full batch, and where their outputs go. */
    rn_tensor inputs;
    XXH128_hash_t keys[EXTRACTION_BATCH];
    float *targets[EXTRACTION_BATCH];
    int64_t waiting;
    int64_t computed; /* so far */
} extractor;

/* Close it even after a failure. */
rn_status extractor_open(rn_hook *, extractor *, int64_t layer, bool caches);
void extractor_close(extractor *);
/* For one sample of a step's batch. `target` is filled by the next extractor_finish at the latest.
 */
rn_status extract(rn_hook *, extractor *, const rn_tensor *batch, int64_t sample, float *target);
rn_status extractor_finish(rn_hook *, extractor *);

#endif
