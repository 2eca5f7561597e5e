/* Also the sampler for the probe's fine-tuning, in whose round k the model must not see fold k. */
#include "folds.h"

#include <runner/sampler.h>

#include <stdlib.h>

int8_t *deal_folds(const rn_run_info *run)
{
    const int64_t samples = run->samples[RN_TRAIN];
    int64_t *next = calloc((size_t)run->classes, sizeof *next); /* each class's place in the deal */
    int8_t *folds = next ? malloc((size_t)samples + 1) : NULL;

    for (int64_t c = 1; folds && c < run->classes; c++)
        next[c] = next[c - 1] + run->class_counts[c - 1];
    for (int64_t i = 0; folds && i < samples; i++) {
        const int64_t sample = rn_shuffled(rn_random_for(run->seed, "folds", 0, 0), i, samples);

        folds[sample] = (int8_t)(next[run->labels[RN_TRAIN][sample]]++ % FOLDS);
    }
    free(next);
    return folds;
}

typedef struct {
    int64_t epochs; /* in a round */
    int64_t *by_fold, starts[FOLDS + 1];
} folds;

static rn_status create(rn_instance *sampler)
{
    folds *self = rn_state(sampler);
    const rn_config *config = rn_config_of(sampler);
    const int64_t samples = sampler->run->samples[RN_TRAIN];
    int8_t *dealt = deal_folds(sampler->run);

    self->epochs = (int64_t)fmax(1, config->number(config, "train.epochs", 0));
    self->by_fold = dealt ? malloc((size_t)samples * sizeof *self->by_fold) : NULL;
    for (int fold = 0; self->by_fold && fold < FOLDS; fold++) {
        self->starts[fold + 1] = self->starts[fold];
        for (int64_t sample = 0; sample < samples; sample++)
            if (dealt[sample] == fold)
                self->by_fold[self->starts[fold + 1]++] = sample;
    }
    free(dealt);
    return self->by_fold ? RN_OK : rn_fail(sampler, "out of memory");
}

static void destroy(rn_instance *sampler)
{
    free(((folds *)rn_state(sampler))->by_fold);
}

/* No fold is larger than the first. */
static int64_t length(rn_instance *sampler)
{
    const folds *self = rn_state(sampler);

    return self->starts[FOLDS] > 1 ? self->starts[FOLDS] - self->starts[1] : 1;
}

static int64_t sample_at(rn_instance *sampler, int64_t epoch, int64_t position)
{
    const folds *self = rn_state(sampler);
    const int64_t *left_out = &self->starts[epoch / self->epochs % FOLDS];
    const int64_t gap = left_out[1] - left_out[0], others = self->starts[FOLDS] - gap;

    if (!others)
        return 0;
    const int64_t place =
        rn_shuffled(rn_random_for(sampler->run->seed, "shuffle", epoch, 0), position, others);

    return self->by_fold[place < left_out[0] ? place : place + gap];
}

RN_SAMPLER(
    folds, sizeof(folds),
    .summary = "For the probe: leave out each fifth of the samples in turn, for train.epochs.",
    .create = create, .destroy = destroy, .length = length, .sample_at = sample_at,
    .tasks = RN_ANY_TASK);
