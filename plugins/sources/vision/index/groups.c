/* Which samples must stay together: copies, and those of one patient or recording. */
#include "holdout.h"

#include "copies.h"
#include "pattern.h"

#include <stdlib.h>
#include <xxhash.h>

typedef struct grouping {
    int64_t count;
    int64_t *next;
    int64_t *leaders; /* following these ends at one sample for each group */
    int64_t *order;
    uint64_t *marks;
} grouping;

static int64_t leader_of(grouping *self, int64_t sample)
{
    while (self->leaders[sample] != sample)
        sample = self->leaders[sample] = self->leaders[self->leaders[sample]];
    return sample;
}

static void join(grouping *self, int64_t one, int64_t other)
{
    const int64_t leader = leader_of(self, one), rival = leader_of(self, other);
    const int64_t after_one = self->next[one];

    if (leader == rival)
        return;
    self->leaders[rival] = leader;
    self->next[one] = self->next[other];
    self->next[other] = after_one;
}

static int by_mark(const void *a, const void *b, void *marks)
{
    const uint64_t one = ((uint64_t *)marks)[*(const int64_t *)a];
    const uint64_t other = ((uint64_t *)marks)[*(const int64_t *)b];

    return (one > other) - (one < other);
}

static void join_equal_marks(grouping *self)
{
    qsort_r(self->order, (size_t)self->count, sizeof *self->order, by_mark, self->marks);
    for (int64_t i = 1; i < self->count; i++)
        if (by_mark(&self->order[i - 1], &self->order[i], self->marks) == 0)
            join(self, self->order[i - 1], self->order[i]);
}

/* The pattern must not see where the data happens to be kept. */
static rn_status mark_by_pattern(const dataset *data, const char *text, uint64_t *marks)
{
    if (data->set_reader)
        return refuse("data.group_pattern needs paths, and %s is one file", data->path);
    const size_t shared = shared_folder_length(data);
    char group[PATH_MAX];
    pattern pattern;
    rn_status status = pattern_open(&pattern, "group_pattern", text);

    EACH(record, data->records)
        if (status == RN_OK &&
            (status = pattern_find(&pattern, record->file + shared, group)) == RN_OK)
            *marks++ = XXH3_64bits(group, strlen(group));
    pattern_close(&pattern);
    return status;
}

static rn_status join_named(const dataset *data, pool *scratch, int64_t *next, grouping *made)
{
    const index_settings *settings = &data->readers->settings->index;
    const int64_t count = dataset_size(data);
    grouping self = {count, next, NEW(scratch, count, int64_t), NEW(scratch, count, int64_t),
                     NEW(scratch, count, uint64_t)};

    NEED(self.leaders && self.order && self.marks);
    for (int64_t i = 0; i < count; i++) {
        next[i] = self.leaders[i] = self.order[i] = i;
        self.marks[i] = data->records.items[i].group;
        if (is_supplied(data) && !self.marks[i]) /* it has no group, and so is its own */
            self.marks[i] = ~(uint64_t)i;
    }
    if (*settings->group_column && !data->is_list)
        return refuse("data.group_column needs a list, and %s is none; see data.group_pattern",
                      data->path);
    if (*settings->group_column || is_supplied(data))
        join_equal_marks(&self);
    if (*settings->group_pattern) {
        TRY(mark_by_pattern(data, settings->group_pattern, self.marks));
        join_equal_marks(&self);
    }
    *made = self;
    return RN_OK;
}

rn_status link_groups(const dataset *data, pool *scratch, int64_t *next)
{
    grouping self;

    TRY(join_named(data, scratch, next, &self));
    if (!data->readers->settings->index.split_copies) {
        TRY(mark_copies(data, self.marks));
        join_equal_marks(&self);
    }
    return RN_OK;
}

static rn_status find_firsts(const dataset *data, pool *scratch, const int64_t **found)
{
    const int64_t count = dataset_size(data);
    int64_t *next = NEW(scratch, count, int64_t), *firsts = NEW(data->pool, count, int64_t);
    grouping self;

    NEED(next && firsts);
    TRY(join_named(data, scratch, next, &self));
    for (int64_t i = 0; i < count; i++) {
        const record *sample = &data->records.items[i];

        self.marks[i] = sample->excerpt && !data->readers->settings->index.split_copies
                            ? XXH3_64bits(sample->file, strlen(sample->file))
                            : ~(uint64_t)i;
        firsts[i] = -1;
    }
    join_equal_marks(&self);
    for (int64_t first = 0; first < count; first++)
        for (int64_t i = first; firsts[i] < 0; i = next[i]) {
            firsts[i] = first;
            *found = i == first ? *found : firsts;
        }
    return RN_OK;
}

rn_status list_groups(const dataset *data, const int64_t **firsts)
{
    if (!data->path)
        return RN_OK;
    const index_settings *settings = &data->readers->settings->index;
    bool has_groups = *settings->group_column || *settings->group_pattern;
    pool scratch = {0};

    EACH(sample, data->records)
        has_groups |= sample->excerpt || (sample->supply && sample->group);
    const rn_status status = has_groups ? find_firsts(data, &scratch, firsts) : RN_OK;

    pool_free(&scratch);
    return status;
}
