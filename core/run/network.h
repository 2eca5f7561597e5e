/* The model plugin and the back end that it runs on. */
#ifndef RUNNER_NETWORK_H
#define RUNNER_NETWORK_H

#include "core/ranks/ranks.h"

#include <runner/private/store.h>

typedef struct network {
    rn_model model; /* first, for the host's functions to find the rest */
    const rn_model_descriptor *calls;
    rn_model_spec spec;
    rn_backend backend;
    void (*close_backend)(rn_backend *);
    config *config;
    rn_footprint footprint;  /* the largest of the plans so far */
    rn_held_weights weights; /* those that this rank holds, once they have memory */
    rn_pass pass;            /* the latest */
    bool is_allocated;
    bool is_loaded, has_lent_weights; /* by a job that only answers; to any hook */
    bool is_running;                  /* so any hook that is called is inside the model */
    uint64_t ticks;                   /* spent running */
} network;

static const rn_pass evaluation_pass = {.purpose = RN_EVALUATE};

/* Reads the layers, which checks them as far as can be done without data. */
rn_status network_define(network *, config *, int64_t classes, bool trains);
rn_status network_open_backend(network *, const ranks *);
rn_status network_plan(network *, const rn_tensor *input, rn_pass);
/* Refuses a model that does not fit beside `other_bytes` of host memory, and beside the other
 * ranks of the host if it lives there. */
rn_status network_allocate(network *, const rn_group *host, double other_bytes);
void network_close(network *);

rn_status initialize_weights(network *);
rn_status network_forward(network *, const rn_tensor *input, rn_pass, rn_tensor *logits);
rn_status network_backward(network *, rn_tensor *batch_gradient);
rn_status network_update(network *, double rate, double momentum, int64_t number);

#endif
