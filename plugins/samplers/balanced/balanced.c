/* Lays an epoch's slots end to end, gives each class a stretch of them, and shuffles the slots. A
 * class deals its samples into its stretch in turn, and goes on from there in the next epoch. */
#include <runner/sampler.h>

#include <stdlib.h>

typedef struct {
    int64_t first, count; /* its samples, in `members` */
    double start, length; /* its slots, which need not be a whole number */
} stretch;

typedef struct {
    double power;
    int64_t samples;
    int64_t *members;   /* the training set, by class */
    stretch *stretches; /* for the classes that have samples */
    int64_t count;
} balanced;

static const rn_option options[] = {
    RN_REAL(balanced, power, "1",
            "1 shows each class equally often, 0.5 by the square root of its size, 0 by its size.",
            .range = "[0, 1]", .flags = RN_FIXED),
    RN_INT(balanced, samples, "", "In an epoch. Unset, as many as the training set has.",
           .range = "[1, 1e12]", .flags = RN_FIXED),
    RN_OPTIONS_END,
};

static int64_t length(rn_instance *sampler)
{
    const balanced *self = rn_state(sampler);

    return self->samples ? self->samples : sampler->run->samples[RN_TRAIN];
}

static void destroy(rn_instance *sampler)
{
    balanced *self = rn_state(sampler);

    free(self->members);
    free(self->stretches);
}

static rn_status create(rn_instance *sampler)
{
    balanced *self = rn_state(sampler);
    const rn_run_info *run = sampler->run;
    double total = 0;

    self->members = calloc((size_t)run->samples[RN_TRAIN], sizeof *self->members);
    self->stretches = calloc((size_t)run->classes, sizeof *self->stretches);
    if (!self->members || !self->stretches) {
        destroy(sampler);
        return rn_fail(sampler, "out of memory");
    }
    for (int64_t c = 1; c < run->classes; c++)
        self->stretches[c].first = self->stretches[c - 1].first + run->class_counts[c - 1];
    for (int64_t i = 0; i < run->samples[RN_TRAIN]; i++) {
        stretch *own = &self->stretches[run->labels[RN_TRAIN][i]];

        self->members[own->first + own->count++] = i;
    }
    for (stretch *own = self->stretches; own < self->stretches + run->classes; own++)
        if (own->count) {
            own->start = total;
            total += own->length = pow((double)own->count, 1 - self->power);
            self->stretches[self->count++] = *own;
        }
    for (stretch *own = self->stretches; own < self->stretches + self->count; own++) {
        own->start = own->start * (double)length(sampler) / total;
        own->length = own->length * (double)length(sampler) / total;
    }
    return RN_OK;
}

static int64_t sample_at(rn_instance *sampler, int64_t epoch, int64_t position)
{
    const balanced *self = rn_state(sampler);
    const int64_t seed = sampler->run->seed;
    rn_random random = rn_random_for(seed, "balanced", epoch, 0);
    /* A slot that lies across two stretches goes to one or the other, in fair proportion. */
    const double shift = rn_uniform(&random, 0, 1);
    const double point = (double)rn_shuffled(random, position, length(sampler)) + shift;
    const stretch *own = self->stretches;

    for (int64_t left = self->count; left > 1; left -= left / 2)
        if (own[left / 2].start <= point)
            own += left / 2;
    const int64_t dealt = llround((double)epoch * own->length);
    const int64_t turn = dealt + (int64_t)(point - own->start);
    const rn_random order = rn_random_for(seed, "balanced class", own->first, dealt / own->count);

    return self->members[own->first + rn_shuffled(order, turn % own->count, own->count)];
}

RN_SAMPLER(balanced, sizeof(balanced), .summary = "Show each class equally often.",
           .options = options, .create = create, .destroy = destroy, .length = length,
           .sample_at = sample_at);
