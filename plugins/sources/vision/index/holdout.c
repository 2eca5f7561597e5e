#include "holdout.h"

#include "copies.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_RANGES = 10, LEAST_HELD_IN_RANGE = 5 };

typedef struct quota {
    int64_t size, seen, wanted, held;
} quota;

/* A group is drawn when its first sample comes up in the shuffle of its class. */
typedef struct ticket {
    double turn;
    int64_t sample;
} ticket;

typedef struct draw {
    const record *records;
    int32_t *strata; /* by sample: its class, or what stands for that */
    quota *quotas;   /* by stratum */
    int64_t *next;   /* by sample, as link_groups gives it */
    bool *is_held;   /* by sample */
    ticket *items;
    size_t count;
} draw;

static int by_turn(const void *a, const void *b)
{
    const ticket *one = a, *other = b;

    if (one->turn != other->turn)
        return one->turn < other->turn ? -1 : 1;
    return one->sample < other->sample ? -1 : 1;
}

/* Returns how much nearer to the quotas that brings the classes; INT64_MIN if one is left with
 * nothing to train on. */
static int64_t move_group(draw *self, int64_t first, bool held)
{
    int64_t gain = 0, sample = first;
    bool starves = false;

    do {
        quota *class = &self->quotas[self->strata[sample]];

        gain += class->held < class->wanted ? 1 : -1;
        class->held += held ? 1 : -1;
        starves |= class->held == class->size;
        self->is_held[sample] = held;
    } while ((sample = self->next[sample]) != first);
    return starves ? INT64_MIN : gain;
}

/* The second round is for classes whose groups were all too large for the first. */
static void draw_groups(draw *self)
{
    qsort(self->items, self->count, sizeof *self->items, by_turn);
    for (int round = 0; round < 2; round++)
        EACH(group, *self) {
            const quota *class = &self->quotas[self->strata[group->sample]];

            if (!self->is_held[group->sample] && (round == 0 || !class->held) &&
                move_group(self, group->sample, true) <= (round == 0 ? 0 : INT64_MIN))
                move_group(self, group->sample, false);
        }
}

/* A sample goes by its rarest tag, so that each tag is on both sides if it can be. Those without a
 * tag come after the last. */
static rn_status stratify_tags(const dataset *data, pool *scratch, int64_t tags, int32_t *strata)
{
    int64_t *counts = NEW(scratch, tags + 1, int64_t);

    NEED(counts);
    counts[tags] = INT64_MAX;
    EACH(record, data->records)
        for (int32_t i = 0; i < target_of(data, record)->count; i++)
            counts[target_of(data, record)->tags[i]]++;
    EACH(record, data->records) {
        const target *target = target_of(data, record);

        *strata = (int32_t)tags;
        for (int32_t i = 0; i < target->count; i++)
            *strata = counts[target->tags[i]] < counts[*strata] ? target->tags[i] : *strata;
        strata++;
    }
    return RN_OK;
}

/* Equal parts of the first column's range, by rank, each large enough to give a few samples. */
static void stratify_numbers(draw *self, const dataset *data)
{
    const int64_t count = dataset_size(data);
    const int64_t held = (int64_t)(data->readers->settings->holdout * (double)count);
    const int64_t parts = MIN(MOST_RANGES, MAX(1, held / LEAST_HELD_IN_RANGE));

    for (int64_t i = 0; i < count; i++)
        self->items[i] = (ticket){target_of(data, &self->records[i])->numbers[0], i};
    qsort(self->items, (size_t)count, sizeof *self->items, by_turn);
    for (int64_t i = 0; i < count; i++)
        self->strata[self->items[i].sample] = (int32_t)(i * parts / count);
}

static rn_status stratify(draw *self, pool *scratch, const dataset *data, int64_t classes)
{
    if (data->task == RN_MULTI_LABEL)
        return stratify_tags(data, scratch, classes, self->strata);
    if (data->task == RN_REGRESSION)
        stratify_numbers(self, data);
    else
        for (int64_t i = 0; i < dataset_size(data); i++)
            self->strata[i] = self->records[i].label;
    return RN_OK;
}

static rn_status choose(draw *self, pool *scratch, const dataset *data, int64_t classes,
                        int64_t seed)
{
    const double part = data->readers->settings->holdout;
    const int64_t count = dataset_size(data);
    bool *has_ticket = NEW(scratch, count, bool);

    *self = (draw){.records = data->records.items,
                   .strata = NEW(scratch, count, int32_t),
                   .quotas = NEW(scratch, MAX(classes + 1, MOST_RANGES), quota),
                   .next = NEW(scratch, count, int64_t),
                   .is_held = NEW(scratch, count, bool),
                   .items = NEW(scratch, count, ticket)};
    NEED(has_ticket && self->strata && self->quotas && self->next && self->is_held && self->items);
    TRY(link_groups(data, scratch, self->next));
    TRY(stratify(self, scratch, data, classes));
    for (int64_t i = 0; i < count; i++)
        self->quotas[self->strata[i]].size++;
    for (int64_t i = 0; i < count; i++) {
        const int32_t label = self->strata[i];
        quota *class = &self->quotas[label];
        const int64_t place =
            rn_shuffled(rn_random_for(seed, "holdout", label, 0), class->seen++, class->size);

        class->wanted = MIN(class->size - 1, MAX(1, llround(part * (double)class->size)));
        if (!has_ticket[i])
            self->items[self->count++] = (ticket){(double)place / (double)class->size, i};
        for (int64_t member = i; !has_ticket[member]; member = self->next[member])
            has_ticket[member] = true;
    }
    draw_groups(self);
    return RN_OK;
}

static rn_status divide(pool *scratch, dataset *train, dataset *val, int64_t classes, int64_t seed)
{
    const size_t count = train->records.count;
    draw self;

    TRY(choose(&self, scratch, train, classes, seed));
    train->records.count = 0;
    for (size_t i = 0; i < count; i++)
        if (self.is_held[i])
            APPEND(val->pool, val->records, self.records[i]);
        else
            train->records.items[train->records.count++] = self.records[i];
    if (!val->records.count)
        return refuse("data.holdout needs a class with two samples or more%s",
                      self.count < count ? " that are not of one group, nor copies or clips of one "
                                           "file (see data.split_copies)"
                                         : "");
    if (self.count < count)
        tell(train->readers->listener, RN_INFO,
             "data.holdout: the %zu samples are %zu groups or sets of copies, each on one side",
             count, self.count);
    return dataset_finish(val);
}

rn_status hold_out(dataset *train, dataset *val, int64_t classes, int64_t seed)
{
    pool scratch = {0};

    *val = dataset_for(train->readers, train->path);
    val->set_reader = train->set_reader;
    val->set = train->set;
    val->task = train->task;
    val->targets = train->targets;
    const rn_status status = divide(&scratch, train, val, classes, seed);

    pool_free(&scratch);
    TRY(status);
    return train->readers->settings->index.split_copies ? count_also_trained(train, val) : RN_OK;
}
