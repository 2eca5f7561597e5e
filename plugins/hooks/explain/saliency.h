/* Where in a sample the model finds its evidence for a class. */
#ifndef EXPLAIN_SALIENCY_H
#define EXPLAIN_SALIENCY_H

#include <runner/hook.h>

/* A coarse grid that covers the model's whole input, for each sample of a batch. */
typedef struct heat_maps {
    int64_t frames, height, width; /* a picture has one frame; a clip's are evenly spread over it */
    /* samples x frames x height x width, for the caller to free. In each sample the strongest
     * evidence is 1. A place that adds nothing, or speaks against the class, is 0. */
    float *values;
} heat_maps;

/* `batch` is step->batch or a tensor like it, and `classes` has a class for each of its samples.
 * It works in any job wherever rn_begin_pass does, but not in a pipeline, and it leaves nothing
 * attached to the model. It takes about twice as long as a forward pass. */
rn_status find_evidence(rn_hook *, const rn_tensor *batch, const int32_t *classes, heat_maps *);

static inline float *heat_map_of(const heat_maps *maps, int64_t sample, int64_t frame)
{
    return maps->values + (sample * maps->frames + frame) * maps->height * maps->width;
}

#endif
