#include "holdout.h"

#include "copies.h"

#include <math.h>
#include <stdlib.h>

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
    quota *quotas; /* by class */
    int64_t *next; /* by sample, as link_groups gives it */
    bool *is_held; /* by sample */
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
        quota *class = &self->quotas[self->records[sample].label];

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
            const quota *class = &self->quotas[self->records[group->sample].label];

            if (!self->is_held[group->sample] && (round == 0 || !class->held) &&
                move_group(self, group->sample, true) <= (round == 0 ? 0 : INT64_MIN))
                move_group(self, group->sample, false);
        }
}

static rn_status choose(draw *self, pool *scratch, const dataset *data, int64_t classes,
                        int64_t seed)
{
    const double part = data->readers->settings->holdout;
    const int64_t count = dataset_size(data);
    bool *has_ticket = NEW(scratch, count, bool);

    *self = (draw){.records = data->records.items,
                   .quotas = NEW(scratch, classes, quota),
                   .next = NEW(scratch, count, int64_t),
                   .is_held = NEW(scratch, count, bool),
                   .items = NEW(scratch, count, ticket)};
    NEED(has_ticket && self->quotas && self->next && self->is_held && self->items);
    TRY(link_groups(data, scratch, self->next));
    EACH(record, data->records)
        self->quotas[record->label].size++;
    for (int64_t i = 0; i < count; i++) {
        const int32_t label = self->records[i].label;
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
    const rn_status status = divide(&scratch, train, val, classes, seed);

    pool_free(&scratch);
    TRY(status);
    return train->readers->settings->index.split_copies ? count_also_trained(train, val) : RN_OK;
}
