#ifndef RUNNER_OPERATIONS_HEALTH_H
#define RUNNER_OPERATIONS_HEALTH_H

#include <stdint.h>

/* Lives on the device, so that no step has to wait for the host. */
typedef struct rn_health {
    float loss;
    float gradient_norm;
    int64_t bad_step; /* the first step, from 1, with a loss or gradient that is not finite */
} rn_health;

#endif
