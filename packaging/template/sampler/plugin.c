/* Short epochs: each takes another random part of the training set. */
#include <runner/sampler.h>

typedef struct {
    double part;
} state;

static const rn_option options[] = {
    RN_REAL(state, part, "0.5", "How much of the set an epoch has.", .range = "(0, 1]",
            .flags = RN_FIXED),
    RN_OPTIONS_END,
};

static int64_t length(rn_instance *sampler)
{
    const state *self = rn_state(sampler);

    return (int64_t)ceil(self->part * (double)sampler->run->samples[RN_TRAIN]);
}

static int64_t sample_at(rn_instance *sampler, int64_t epoch, int64_t position)
{
    const rn_random order = rn_random_for(sampler->run->seed, sampler->name, epoch, 0);

    return rn_shuffled(order, position, sampler->run->samples[RN_TRAIN]);
}

RN_SAMPLER(THE_NAME, sizeof(state), .summary = "Train on a random part of the set in each epoch.",
           .options = options, .length = length, .sample_at = sample_at, .tasks = RN_ANY_TASK);
