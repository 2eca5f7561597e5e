/* Finds groups of copies, with a bounded amount of work for each sample however many are alike.
 *
 * Exact copies meet when sorted by digest. One of each goes on: these are sorted several times, by
 * different bits of their signatures, and each is compared with the next few. A sample keeps only
 * its nearest candidate of each kind, and only those get the closer look. */
#include "check_data.h"

#include <runner/random.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { SORTINGS = 16, NEIGHBOURS = 8, KEY_BITS = 56 };
enum { ACROSS_SPLITS, ACROSS_LABELS, REPEATED, KINDS };

/* Likeness is a judgement, so near copies spoil a run only once they are this part of a split. */
static const double TOLERATED = 0.005;

typedef struct member {
    const sample *sample;
    struct member *parent; /* towards the one that stands for its group */
    struct {
        struct member *member;
        int distance;
        bool confirmed;
    } nearest[KINDS];
} member;

typedef struct ranked {
    uint64_t key;
    member *member;
} ranked;

typedef struct search {
    audit *audit;
    member *members;
    size_t count;
    ranked *order;
    size_t distinct;
} search;

static member *root_of(member *self)
{
    while (self->parent != self)
        self = self->parent = self->parent->parent;
    return self;
}

static void join(member *one, member *other)
{
    one = root_of(one);
    other = root_of(other);
    one->parent = other->parent = MIN(one, other);
}

static int by_key(const void *a, const void *b)
{
    const ranked *one = a, *other = b;

    if (one->key != other->key)
        return one->key < other->key ? -1 : 1;
    return (one->member > other->member) - (one->member < other->member);
}

static bool are_identical(const ranked *one, const ranked *other)
{
    return XXH128_isEqual(one->member->sample->digest, other->member->sample->digest);
}

static void join_identical(search *self)
{
    for (size_t i = 0; i < self->count; i++)
        self->order[i] = (ranked){self->members[i].sample->digest.low64, &self->members[i]};
    qsort(self->order, self->count, sizeof *self->order, by_key);
    for (size_t i = 1; i < self->count; i++)
        if (are_identical(&self->order[i - 1], &self->order[i]))
            join(self->order[i - 1].member, self->order[i].member);
}

/* One pixel comes last, to order flat pictures, whose signatures are all the same. */
static uint64_t key_of(const sample *sample, const uint8_t *bits)
{
    uint64_t key = 0;

    for (int i = 0; i < KEY_BITS; i++)
        key = key << 1 | (sample->signature[bits[i] / 64] >> bits[i] % 64 & 1);
    return key << 8 | sample->thumbnail[0];
}

static void offer(member *self, member *candidate, int distance)
{
    const sample *one = self->sample, *other = candidate->sample;
    const int kind = one->split != other->split   ? ACROSS_SPLITS
                     : one->label != other->label ? ACROSS_LABELS
                                                  : REPEATED;

    if (!self->nearest[kind].member || distance < self->nearest[kind].distance) {
        self->nearest[kind].member = candidate;
        self->nearest[kind].distance = distance;
    }
}

static void shuffle_bits(rn_random random, uint8_t bits[SIGNATURE_BITS])
{
    for (int i = 0; i < SIGNATURE_BITS; i++) {
        const int64_t other = rn_below(&random, i + 1);

        bits[i] = bits[other];
        bits[other] = (uint8_t)i;
    }
}

/* Sorted samples lie all over memory, and a large set would spend its time waiting for them. */
static void fetch_ahead(const ranked *order, ptrdiff_t left)
{
    enum { THUMBNAIL_LEAD = NEIGHBOURS + 2, MEMBER_LEAD = NEIGHBOURS + 6, CACHE_LINE = 64 };

    if (left <= MEMBER_LEAD)
        return;
    __builtin_prefetch(order[MEMBER_LEAD].member);
    for (int i = 0; i <= THUMBNAIL_AREA; i += CACHE_LINE)
        __builtin_prefetch(order[THUMBNAIL_LEAD].member->sample->thumbnail + i);
}

static void meet_neighbours(search *self, int sorting)
{
    ranked *end = self->order;
    uint8_t bits[SIGNATURE_BITS] = {0};

    shuffle_bits(rn_random_for(0, "sorting", sorting, 0), bits);
    for (member *member = self->members; member < self->members + self->count; member++)
        if (member->parent == member)
            *end++ = (ranked){key_of(member->sample, bits), member};
    self->distinct = (size_t)(end - self->order);
    qsort(self->order, self->distinct, sizeof *self->order, by_key);
    for (const ranked *one = self->order; one < end; one++) {
        fetch_ahead(one, end - one);
        for (const ranked *other = one + 1; other < end && other - one <= NEIGHBOURS; other++) {
            const int distance = thumbnail_distance(one->member->sample->thumbnail,
                                                    other->member->sample->thumbnail);

            if (distance < INT_MAX) {
                offer(one->member, other->member, distance);
                offer(other->member, one->member, distance);
            }
        }
    }
}

static rn_status confirm_nearest(rn_worker *worker, size_t position, void *context)
{
    const search *search = context;
    member *self = search->order[position].member;

    for (int kind = 0; kind < KINDS; kind++) {
        const member *other = self->nearest[kind].member;
        const bool is_theirs_to_do = other && other < self && other->nearest[kind].member == self;

        if (other && !is_theirs_to_do)
            RN_TRY(confirm_copy(search->audit, worker, self->sample, other->sample,
                                &self->nearest[kind].confirmed));
    }
    return RN_OK;
}

static rn_status join_alike(search *self)
{
    const audit *audit = self->audit;

    for (int sorting = 0; sorting < SORTINGS; sorting++)
        meet_neighbours(self, sorting);
    RN_TRY(
        audit->host->in_parallel(audit->data, "Comparing", confirm_nearest, self->distinct, self));
    for (member *member = self->members; member < self->members + self->count; member++)
        for (int kind = 0; kind < KINDS; kind++)
            if (member->nearest[kind].confirmed)
                join(member, member->nearest[kind].member);
    return RN_OK;
}

typedef struct listing {
    json_t *rows;
    json_int_t groups;
    int64_t harmed[RN_SPLITS];
} listing;

/* A group is in the order of the samples, so it starts with a training sample if it has one. */
static void list_group(const audit *audit, const ranked *first, const ranked *end, listing *lists)
{
    const sample *leader = first->member->sample;
    bool kinds[KINDS] = {[ACROSS_SPLITS] = end[-1].member->sample->split != leader->split};

    for (const ranked *one = first; one < end; one++)
        kinds[ACROSS_LABELS] |= one->member->sample->label != leader->label;
    kinds[REPEATED] = !kinds[ACROSS_SPLITS] && !kinds[ACROSS_LABELS];
    for (int kind = 0; kind < KINDS; kind++) {
        lists[kind].groups += kinds[kind];
        for (const ranked *one = first; one < end && kinds[kind]; one++) {
            const sample *sample = one->member->sample;
            json_t *row = json_pack("{sI}", "group", lists[kind].groups);

            json_object_update_new(row, sample_row(audit, sample));
            json_array_append_new(lists[kind].rows, row);
            lists[kind].harmed[sample->split] +=
                kind == ACROSS_SPLITS ? leader->split == RN_TRAIN && sample->split != RN_TRAIN
                                      : sample->label != leader->label;
        }
    }
}

static bool spoils(const audit *audit, const listing *list, bool exact)
{
    for (int split = 0; split < RN_SPLITS; split++) {
        const double tolerated = exact ? 0 : TOLERATED * (double)audit->data->splits[split].count;

        if (list->harmed[split] && (double)list->harmed[split] >= tolerated)
            return true;
    }
    return false;
}

static void report_groups(search *self, bool exact)
{
    static const char *const names[][2] = {{"across_splits", "across splits"},
                                           {"across_labels", "under different labels"},
                                           {"within_class", "within a class"}};
    listing lists[KINDS] = {{.rows = json_array()}, {.rows = json_array()}, {.rows = json_array()}};
    ranked *next = self->order;
    char kind[64], summary[128];

    for (member *member = self->members; member < self->members + self->count; member++)
        *next++ = (ranked){(uint64_t)(root_of(member) - self->members), member};
    qsort(self->order, self->count, sizeof *self->order, by_key);
    for (const ranked *first = self->order, *end = first; first < next; first = end) {
        bool identical = true;

        for (; end < next && end->key == first->key; end++)
            identical &= are_identical(first, end);
        if (end - first > 1 && identical == exact)
            list_group(self->audit, first, end, lists);
    }
    for (int i = 0; i < KINDS; i++) {
        snprintf(kind, sizeof kind, "%s_duplicates_%s", exact ? "exact" : "near", names[i][0]);
        snprintf(summary, sizeof summary, "%s duplicates %s, in %lld group%s",
                 exact ? "Exact" : "Near", names[i][1], lists[i].groups,
                 lists[i].groups == 1 ? "" : "s");
        add_finding(self->audit, spoils(self->audit, &lists[i], exact), kind, summary,
                    lists[i].rows);
    }
}

rn_status find_copies(audit *audit)
{
    search self = {.audit = audit,
                   .members = NEW(audit, sample_count(audit), member),
                   .order = NEW(audit, sample_count(audit), ranked)};

    if (!self.members || !self.order)
        return rn_fail(audit, "out of memory");
    for (const sample *sample = audit->samples; sample < audit->end; sample++)
        if (!sample->fault) {
            member *fresh = &self.members[self.count++];

            *fresh = (member){.sample = sample, .parent = fresh};
        }
    join_identical(&self);
    report_groups(&self, true);
    RN_TRY(join_alike(&self));
    report_groups(&self, false);
    return RN_OK;
}
