/* A sampler: which training samples make an epoch, and in what order. It replaces the shuffle.
 *
 *     [train]
 *     sampler = balanced
 *
 * From `create` on, sampler->run has the seed, `samples[RN_TRAIN]`, `labels[RN_TRAIN]` and
 * `class_counts`. Give RN_FIXED to each option that changes the order. */
#ifndef RUNNER_SAMPLER_H
#define RUNNER_SAMPLER_H

#include <runner/instance.h>

typedef struct rn_sampler_descriptor {
    RN_INSTANCE_FIELDS;
    /* Optional: how many samples each epoch has. Without it, as many as the training set. */
    int64_t (*length)(rn_instance *);
    /* The sample at a position of an epoch, both counted from 0. A sample may come several times,
     * and is then augmented afresh. This is asked ahead of time, in any order and on several
     * threads at once, so the answer may depend only on the arguments and on what `create` has
     * prepared. rn_random_for and rn_shuffled draw without any state. */
    int64_t (*sample_at)(rn_instance *, int64_t epoch, int64_t position);
    uint64_t tasks; /* as a hook's; 0 is RN_SINGLE_LABEL alone */
} rn_sampler_descriptor;

/* Exports a sampler. `state_size` is that of the struct its options fill, or 0. */
#define RN_SAMPLER(name, state_size, ...) \
    RN_DESCRIBE(rn_sampler_descriptor, RN_KIND_SAMPLER, #name, state_size, __VA_ARGS__)

#endif
