/* Two ranks on one back end. They take turns, and each combines its values with those that the
 * other offered at the same call on its last turn. After one turn each as a rehearsal, the first
 * two calls get what they would if the ranks ran side by side, whatever the values stand for. */
#include "trial.h"

#include <stdlib.h>

enum { MAX_CALLS = 2 };

typedef struct offer {
    double *values;
    int64_t count;
    int32_t how;
} offer;

typedef struct rank {
    trial *trial;
    const struct rank *other;
    offer offers[MAX_CALLS];
    int calls;
} rank;

static void merge(trial *t, double *values, const offer *mine, const offer *theirs)
{
    const size_t bytes = (size_t)mine->count * sizeof *values;
    double *merged = malloc(bytes);

    require(t, mine->count == theirs->count && mine->how == theirs->how,
            "the ranks called combine in different ways");
    if (require(t, merged, "there is no memory to combine in") && merged) {
        for (int64_t i = 0; i < mine->count; i++)
            merged[i] = mine->how == RN_MAX ? fmax(mine->values[i], theirs->values[i])
                                            : mine->values[i] + theirs->values[i];
        RUN(t, upload, values, merged, bytes);
    }
    free(merged);
}

static void combine(void *context, double *values, int64_t count, int32_t how)
{
    const size_t bytes = (size_t)count * sizeof *values;
    rank *self = context;
    trial *t = self->trial;

    if (!require(t, self->calls < MAX_CALLS, "it called combine too often"))
        return;
    const offer *theirs = &self->other->offers[self->calls];
    offer *mine = &self->offers[self->calls++];

    free(mine->values);
    *mine = (offer){calloc(1, bytes), count, how};
    if (require(t, mine->values, "there is no memory to combine in") && mine->values &&
        fetch(t, mine->values, values, bytes) && theirs->values)
        merge(t, values, mine, theirs);
}

static uint64_t take_turn(rank *self, scenario *script, rn_random start, int number)
{
    trial *t = self->trial;

    self->calls = 0;
    t->across = (rn_across){combine, self};
    t->random = start;
    t->rank = number;
    t->digest = 0;
    script(t);
    return t->digest;
}

void on_two_ranks(trial *t, scenario *script)
{
    const rn_random start = t->random;
    rank ranks[2] = {{.trial = t, .other = &ranks[1]}, {.trial = t, .other = &ranks[0]}};

    take_turn(&ranks[0], script, start, 0);
    take_turn(&ranks[1], script, start, 1);
    collect_arrays(t);
    discard_arrays(t, 0);
    const uint64_t first = take_turn(&ranks[0], script, start, 0);
    const uint64_t second = take_turn(&ranks[1], script, start, 1);

    require(t, ranks[0].calls == ranks[1].calls, "one rank called combine more than the other");
    require(t, first == second, "the ranks ended with different totals");
    t->across = (rn_across){0};
    for (int call = 0; call < MAX_CALLS; call++) {
        free(ranks[0].offers[call].values);
        free(ranks[1].offers[call].values);
    }
}

void part_ways(trial *t)
{
    t->random.position = rn_scramble(t->random.position + (uint64_t)t->rank);
}

void require_agreement(trial *t, const float *values, int64_t count)
{
    uint32_t bits;

    for (int64_t i = 0; t->across.combine && i < count; i++)
        if (fetch(t, &bits, values + i, sizeof bits))
            t->digest = rn_scramble(t->digest ^ bits);
}
