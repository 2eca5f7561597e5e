/* A fingerprint goes by the names of the samples. A digest goes by what is in them, as far as a
 * look at the middle of a few thousand files can tell. */
#include "../vision.h"

#include "../index/copies.h"
#include "../index/targets.h"
#include "core/base/files.h"

#include <sys/stat.h>

enum { MOST_FILES = 4096, MOST_SUPPLIED_BYTES = 1 << 18 };

static uint64_t digest_of_file(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    uint64_t digest = (uint64_t)status.st_size;

    return hash_middle(path, &digest) ? digest : 0;
}

/* A plugin gives only whole files, so a large one goes by its size. */
static uint64_t digest_of_supplied(const dataset *data, const record *record)
{
    uint64_t digest = supply_size(record->supply, record->position);

    return digest > MOST_SUPPLIED_BYTES || hash_supplied(data->readers, record, &digest) ? digest
                                                                                         : 0;
}

static uint64_t digest_of_sample(const dataset *data, const record *record)
{
    pool scratch = {0};
    const char *path = record->file;
    name_list frames;

    if (record->supply)
        return digest_of_supplied(data, record);
    if (!path)
        return rn_scramble(data->set.fingerprint + (uint64_t)record->position);
    if (is_folder(path) && list_folder(&scratch, path, &frames) == RN_OK && frames.count)
        path = absolute_path(&scratch, path, frames.items[frames.count / 2]);
    const uint64_t digest = path ? digest_of_file(path) : 0;

    pool_free(&scratch);
    return digest;
}

/* A sum, so that the digests of a set's two sides of data.holdout add up to that of the whole. */
uint64_t dataset_digest(const dataset *data)
{
    int64_t stride = 1;
    uint64_t digest = 0;

    while (data->records.count && LAST(data->records).position / stride >= MOST_FILES)
        stride *= 2;
    EACH(record, data->records)
        if (record->position % stride == 0)
            digest += rn_scramble(digest_of_sample(data, record) + target_hash(data, record));
    return digest;
}

void recognize_test_data(dataset *data, const rn_stored_data *stored)
{
    const uint64_t train = stored->digests[RN_TRAIN];

    if (!train || data->also_trained)
        return;
    const uint64_t digest = dataset_digest(data);

    if (digest == train)
        data->also_trained = dataset_size(data);
    else if (digest == train + stored->digests[RN_VAL])
        data->also_trained = dataset_size(data) - stored->validated;
}

/* Which samples of one set another data.holdout took is not known, so there the count is the one
 * to be expected. */
int64_t count_seen_by(const rn_source *source, const rn_stored_data *stored)
{
    const rn_split_facts *splits = source->splits;
    const uint64_t train = stored->digests[RN_TRAIN];
    const uint64_t val = stored->digests[RN_VAL];
    const uint64_t whole = splits[RN_TRAIN].digest + splits[RN_VAL].digest;
    const int64_t all = splits[RN_TRAIN].count + splits[RN_VAL].count;

    if (!train || val == splits[RN_VAL].digest)
        return 0;
    if (train == splits[RN_VAL].digest || train == whole)
        return splits[RN_VAL].count;
    return train + val == whole ? splits[RN_VAL].count * (all - stored->validated) / all : 0;
}
