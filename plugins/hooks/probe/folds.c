/* Also the sampler for the probe's fine-tuning, in whose round k the model must not see fold k. */
#include "folds.h"

#include <runner/sampler.h>

#include <stdlib.h>

typedef int64_t tally[FOLDS];

/* The one with the fewest of the class, and then with the fewest in all. */
static int8_t neediest(const tally of_class, const tally in_all)
{
    int best = 0;

    for (int fold = 1; fold < FOLDS; fold++)
        if (of_class[fold] < of_class[best] ||
            (of_class[fold] == of_class[best] && in_all[fold] < in_all[best]))
            best = fold;
    return (int8_t)best;
}

static void deal(const rn_run_info *run, int64_t *next_in_group, tally *held, int8_t *folds)
{
    const int64_t samples = run->samples[RN_TRAIN];
    const int32_t *labels = run->labels[RN_TRAIN];
    tally in_all = {0};

    for (int64_t sample = 0; run->groups && sample < samples; sample++)
        if (run->groups[sample] != sample) {
            next_in_group[sample] = next_in_group[run->groups[sample]];
            next_in_group[run->groups[sample]] = sample;
        }
    for (int64_t i = 0; i < samples; i++) {
        int64_t sample = rn_shuffled(rn_random_for(run->seed, "folds", 0, 0), i, samples);
        const int8_t fold = neediest(held[labels[sample]], in_all);

        if (run->groups && run->groups[sample] != sample)
            continue;
        do {
            folds[sample] = fold;
            held[labels[sample]][fold]++;
            in_all[fold]++;
        } while ((sample = next_in_group[sample])); /* sample 0 follows no other */
    }
}

int8_t *deal_folds(const rn_run_info *run)
{
    const size_t samples = (size_t)run->samples[RN_TRAIN] + 1;
    tally *held = calloc((size_t)run->classes, sizeof *held);
    int64_t *next_in_group = calloc(samples, sizeof *next_in_group);
    int8_t *folds = held && next_in_group ? calloc(samples, 1) : NULL;

    if (folds)
        deal(run, next_in_group, held, folds);
    free(held);
    free(next_in_group);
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

static int64_t length(rn_instance *sampler)
{
    const folds *self = rn_state(sampler);

    return self->starts[FOLDS] > 1 ? self->starts[FOLDS] * (FOLDS - 1) / FOLDS : 1;
}

static int64_t sample_at(rn_instance *sampler, int64_t epoch, int64_t position)
{
    const folds *self = rn_state(sampler);
    const int64_t *left_out = &self->starts[epoch / self->epochs % FOLDS];
    const int64_t gap = left_out[1] - left_out[0], others = self->starts[FOLDS] - gap;

    if (!others)
        return 0;
    const int64_t place =
        rn_shuffled(rn_random_for(sampler->run->seed, "shuffle", epoch, position / others),
                    position % others, others);

    return self->by_fold[place < left_out[0] ? place : place + gap];
}

RN_SAMPLER(
    folds, sizeof(folds),
    .summary = "For the probe: leave out each fifth of the samples in turn, for train.epochs.",
    .create = create, .destroy = destroy, .length = length, .sample_at = sample_at,
    .tasks = RN_ANY_TASK);
