/* An optimizer: how a weight changes, given its gradient.
 *
 *     [train]
 *     optimizer = lion
 *
 *     [optimizer.lion]
 *     betas = 0.9, 0.99
 *
 * The host does all the rest. It accumulates the gradient, sums it over the ranks, clips it, leaves
 * out an update that is not finite, passes over frozen weights, and saves and restores the state.
 * All calls come from one thread. */
#ifndef RUNNER_OPTIMIZER_H
#define RUNNER_OPTIMIZER_H

#include <runner/instance.h>

enum { RN_MAX_STATES = 8 };

/* One weight's update. */
typedef struct rn_optimizer_call {
    uint64_t size;
    const char *name;      /* as in weight files: "conv1.weight" */
    const rn_tensor *like; /* its shape, and the strides of all these arrays */
    int64_t count;         /* each has so many values */
    float *weights;
    const float *gradient;
    /* These two start at zero, and checkpoints hold them. Keep nothing in rn_state that changes. */
    float *states[RN_MAX_STATES]; /* in the descriptor's order */
    double *scalars;
    int64_t number;      /* of this weight's update, from 1 */
    double rate;         /* with the schedule and the layer's own factor */
    double weight_decay; /* train.weight_decay, or 0 for a weight that is spared it */
    double momentum;     /* NaN, unless a hook plans one: see rn_momentum */
} rn_optimizer_call;

/* The momentum, or first beta, to use: the one that a schedule such as one_cycle asks for, or else
 * the optimizer's own. */
static inline double rn_momentum(const rn_optimizer_call *call, double own)
{
    return isnan(call->momentum) ? own : call->momentum;
}

/* PyTorch's, with the states in its order. */
enum { RN_SGD_KERNEL = 1, RN_ADAMW_KERNEL = 2 };

typedef struct rn_optimizer_kernel {
    uint64_t size;
    int32_t kernel;
    int32_t nesterov;
    double momentum; /* or the first beta */
    double beta2;
    double eps;
} rn_optimizer_kernel;

typedef struct rn_optimizer_descriptor {
    RN_INSTANCE_FIELDS;
    const char *states;   /* arrays like the weight, by name: "exp_avg, exp_avg_sq"; or NULL */
    int64_t scalar_count; /* further numbers for each weight */
    /* Nonzero if each value's update needs no other value, as a norm would. Only such an optimizer
     * can train weights that parallel.tensor cuts between ranks. */
    int32_t is_elementwise;
    /* Nonzero if train.reference_world_size should raise the rate along with the batch. */
    int32_t rate_follows_batch;
    rn_status (*step)(rn_instance *, const rn_optimizer_call *);
    /* Optional: names a kernel of the back ends that computes the same as `step`, for the host to
     * use where it can. */
    void (*name_kernel)(rn_instance *, rn_optimizer_kernel *);
} rn_optimizer_descriptor;

/* Exports an optimizer. `state_size` is that of the struct its options fill, or 0. */
#define RN_OPTIMIZER(name, state_size, ...) \
    RN_DESCRIBE(rn_optimizer_descriptor, RN_KIND_OPTIMIZER, #name, state_size, __VA_ARGS__)

#endif
