/* All weights lie in one block, the trained ones first, so that one call can update them. */
#ifndef RUNNER_GRAPH_WEIGHTS_H
#define RUNNER_GRAPH_WEIGHTS_H

#include "../definition/definition.h"
#include "../parallel/groups.h"
#include "../settings.h"

/* The parts of that block, in order. The first two are trained, and the third are statistics. */
typedef enum region { WHOLE, SHARDED, MOVING, FIXED, ELSEWHERE } region;

enum { WEIGHT_ALIGNMENT = 16 };

typedef VECTOR(rn_named_tensor) named_tensors;

typedef struct weights {
    VECTOR(parameter *) parameters; /* in the order of the layers */
    int64_t ends[ELSEWHERE];        /* of each region, in floats */
    float *values, *gradients;

    /* Batch norm's statistics for each split, which only a resume has use for. */
    int64_t most_splits, split_floats;
    float *split_statistics;
    named_tensors split_tensors;
    float *set_aside; /* the statistics, during a pass that must not change them */
} weights;

region region_of(const parameter *);
rn_status lay_out_weights(weights *, definition *, const groups *);
rn_status allocate_weights(weights *, definition *, device *);
/* Around a forward pass that is to leave all statistics as they are. */
rn_status set_statistics_aside(weights *, device *);
void put_statistics_back(const weights *, device *);
/* Starts the statistics of each of so many splits from the aggregate. */
void restart_splits(const definition *, device *, int64_t splits);

/* frozen.c: `check_start` and `check_unloaded` of the model interface. */
rn_status check_frozen(const settings *, const weights *, bool loads_weights);
rn_status check_may_stay_random(const settings *, const parameter *, const char *why);

/* head.c: marks the layers that turn features into logits. */
void mark_head(definition *);

/* initialize.c. The parameter's memory is zero. */
rn_status initialize(device *, int64_t seed, const parameter *);

#endif
