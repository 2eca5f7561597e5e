/* The contract of <runner/dataset.h>. That its samples decode is for the jobs to show. */
#include "core/cli/plugin/check/rig.h"

#include "core/base/files.h"

#include <inttypes.h>

enum { MAX_SAMPLES_READ = 32, MAX_SAMPLE_BYTES = 1 << 30 };

typedef struct listing {
    rn_dataset set;
    int64_t count;
    uint64_t digest;
} listing;

typedef struct reading {
    rn_dataset_bytes bytes;
    fences fences;
    int litter;
    bool refuses;
} reading;

static void add_targets(listing *self, const rn_dataset_entry *entry)
{
    for (int64_t i = 0; i < entry->count; i++) {
        const char *tag = entry->tags ? entry->tags[i] : NULL;

        if (tag)
            self->digest = digest_of(self->digest, tag, strlen(tag) + 1);
        if (entry->numbers)
            self->digest = digest_of(self->digest, &entry->numbers[i], sizeof(double));
    }
}

static rn_status add(rn_dataset *set, const rn_dataset_entry *entry)
{
    listing *self = OWNER_OF(set, listing, set);
    const char *texts[] = {entry->name, entry->label, entry->group};

    for (size_t i = 0; i < COUNT(texts); i++)
        self->digest = digest_of(self->digest, texts[i], texts[i] ? strlen(texts[i]) : 0);
    if (entry->size >= sizeof *entry)
        add_targets(self, entry);
    self->count++;
    return entry->name ? RN_OK : fail("a sample has no name");
}

static rn_status make(rn_dataset_bytes *bytes, uint64_t count, uint8_t **room)
{
    reading *self = OWNER_OF(bytes, reading, bytes);

    if (self->refuses || count > MAX_SAMPLE_BYTES)
        return refuse("the sample is too large");
    NEED(*room = fenced(&self->fences, "the sample's room", (int64_t)count, 1));
    memset(*room, self->litter, count);
    return RN_OK;
}

static rn_status open_set(rig *rig, const char *path, listing *self)
{
    *self = (listing){.set = {.size = sizeof self->set, .add = add}};
    NEED(self->set.path = absolute_path(&rig->config.pool, rig->config.working_folder, path));
    TRY(CALL(rig, dataset, open, &self->set));
    return self->count ? RN_OK : fail("it found no samples in %s", path);
}

static rn_status check_order(rig *rig)
{
    EACH(path, rig->checker->samples) {
        listing first, again;

        TRY(open_set(rig, *path, &first));
        TRY(open_set(rig, *path, &again));
        if (first.digest != again.digest)
            return fail("%s has other names or labels the second time; sort them", *path);
    }
    return RN_OK;
}

static rn_status read_sample(rig *rig, const listing *listing, int64_t sample, reading *self,
                             uint64_t *digest)
{
    self->bytes = (rn_dataset_bytes){sizeof self->bytes, make};
    TRY(CALL(rig, dataset, read, &listing->set, sample, &self->bytes));
    if (!self->fences.arrays.count)
        return fail("it did not call make");
    *digest = digest_of(0, LAST(self->fences.arrays).start, LAST(self->fences.arrays).size);
    return check_fences(&self->fences);
}

static rn_status ask_for_bytes(const questions *self, int64_t number, int round, uint64_t *digest)
{
    const listing *listing = self->context;
    const int64_t sample = number * (listing->count - 1) / MAX(1, self->count - 1);
    reading reading = {.litter = round};
    const rn_status status = read_sample(self->rig, listing, sample, &reading, digest);

    pool_free(&reading.fences.pool);
    TRY_IN(status, "sample %" PRId64, sample);
    return RN_OK;
}

static rn_status read_with(rig *rig, rn_status (*check)(const questions *))
{
    EACH(path, rig->checker->samples) {
        listing set;

        TRY(open_set(rig, *path, &set));
        TRY(check(&(questions){rig, &set, MIN(set.count, MAX_SAMPLES_READ), ask_for_bytes}));
    }
    return RN_OK;
}

static rn_status check_again(rig *rig)
{
    return read_with(rig, check_alike_again);
}

static rn_status check_threads(rig *rig)
{
    return read_with(rig, check_alike_on_threads);
}

static rn_status check_refusal(rig *rig)
{
    reading reading = {.bytes = {sizeof reading.bytes, make}, .refuses = true};
    listing set;

    TRY(open_set(rig, rig->checker->samples.items[0], &set));
    return CALL(rig, dataset, read, &set.set, 0, &reading.bytes) != RN_OK
               ? RN_OK
               : fail("it returned RN_OK; use RN_TRY");
}

const rule dataset_rules[] = {
    {"it lists the same samples in the same order every time", check_order},
    {"it fills each sample's room, alike on a second reading", check_again},
    {"it reads alike on every thread", check_threads},
    {"it gives up a sample that it is refused room for", check_refusal},
    {0},
};
