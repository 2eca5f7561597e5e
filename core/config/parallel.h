/* The section [parallel]. Each field is described by its option in parallel.c. */
#ifndef RUNNER_CONFIG_PARALLEL_H
#define RUNNER_CONFIG_PARALLEL_H

#include <runner/private/comm.h>

#define GRID_NAMES "none, 2d, 2.5d, 3d"

typedef struct parallel_settings {
    bool sync_batchnorm;
    int32_t tensor;
    int64_t tensor_size, depth;
    int64_t pipeline, micro_batches;
    rn_texts cuts;
} parallel_settings;

extern const rn_option parallel_options[];

#endif
