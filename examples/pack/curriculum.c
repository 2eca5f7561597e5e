/* Progressively balanced sampling (Kang and others, 2020). Training starts on the data as it is,
 * which teaches the best features, and ends with each class equally often, which is fairest to the
 * rare ones. */
#include <runner/sampler.h>

#include <stdlib.h>

typedef struct {
    int64_t epochs;
    int64_t *members; /* the training set, by class */
    int64_t *starts;  /* in `members`, of each class that has samples; then the end */
    int64_t classes;  /* that have samples */
} curriculum;

static const rn_option options[] = {
    RN_INT(curriculum, epochs, "10", "After so many, the classes are fully balanced.",
           .range = "[1, inf)", .flags = RN_FIXED),
    RN_OPTIONS_END,
};

static rn_status create(rn_instance *sampler)
{
    curriculum *self = rn_state(sampler);
    const rn_run_info *run = sampler->run;
    const int64_t samples = run->samples[RN_TRAIN];

    if (!(self->members = calloc((size_t)(samples + 2 * run->classes + 1), sizeof(int64_t))))
        return rn_fail(sampler, "out of memory");
    int64_t *next = self->members + samples; /* by class: where its next sample goes */

    self->starts = next + run->classes;
    for (int64_t c = 0; c < run->classes; c++)
        if (run->class_counts[c]) {
            next[c] = self->starts[self->classes];
            self->starts[++self->classes] = next[c] + run->class_counts[c];
        }
    for (int64_t i = 0; i < samples; i++)
        self->members[next[run->labels[RN_TRAIN][i]]++] = i;
    return RN_OK;
}

static void destroy(rn_instance *sampler)
{
    free(((curriculum *)rn_state(sampler))->members);
}

static int64_t sample_at(rn_instance *sampler, int64_t epoch, int64_t position)
{
    const curriculum *self = rn_state(sampler);
    const rn_run_info *run = sampler->run;
    rn_random random = rn_random_for(run->seed, "curriculum", epoch, position);

    if (rn_below(&random, self->epochs) >= epoch)
        return rn_shuffled(rn_random_for(run->seed, "curriculum order", epoch, 0), position,
                           run->samples[RN_TRAIN]);
    const int64_t *start = &self->starts[rn_below(&random, self->classes)];

    return self->members[start[0] + rn_below(&random, start[1] - start[0])];
}

RN_SAMPLER(curriculum, sizeof(curriculum),
           .summary = "Move from the data's own mix of classes to an even one.", .options = options,
           .create = create, .destroy = destroy, .sample_at = sample_at);
