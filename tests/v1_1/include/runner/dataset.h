/* A data set: samples that are kept otherwise than in folders and lists, such as in archives.
 *
 *     [data]
 *     dataset = tar
 *     train = shards/train
 *     val = shards/val
 *
 * It gives each sample's name, its label, tags or numbers, and its bytes. The host finds the
 * classes, holds samples out, decodes the bytes with its readers, and caches the pixels. */
#ifndef RUNNER_DATASET_H
#define RUNNER_DATASET_H

#include <runner/instance.h>

/* What `open` tells of a sample. The host copies it. */
typedef struct rn_dataset_entry {
    uint64_t size;
    const char *name;  /* within the set, for messages; a resume refuses a change in the names */
    const char *label; /* the name of its class; NULL if it has none, which will do for `predict` */
    const char *group; /* or NULL; data.holdout keeps the samples of a group on one side */

    /* In place of the label, one of these two, with `count` items. For a sample that has no tag,
     * `tags` is still not NULL. */
    const char *const *tags;
    const double *numbers;
    const char *const *columns; /* the numbers' names, the same for every sample; or NULL */
    int64_t count;
} rn_dataset_entry;

/* The host owns these two. */
typedef struct rn_dataset rn_dataset;
typedef struct rn_dataset_bytes rn_dataset_bytes;

struct rn_dataset {
    uint64_t size;
    const char *path; /* the value of data.train, data.val or data.test, or a path to predict */
    void *handle;     /* the plugin's own */
    rn_status (*add)(rn_dataset *, const rn_dataset_entry *);
};

struct rn_dataset_bytes {
    uint64_t size;
    /* Gives room for the sample's file, for `read` to fill. It refuses one that is too large, and
     * any of which the host wants only the size: so call it early, and return if it fails. */
    rn_status (*make)(rn_dataset_bytes *, uint64_t count, uint8_t **room);
};

/* Samples are numbered from 0 in the order added, which must be the same every time. */
static inline rn_status rn_add_sample(rn_dataset *set, const char *name, const char *label)
{
    const rn_dataset_entry entry = {sizeof entry, name, label, NULL, NULL, NULL, NULL, 0};

    return set->add(set, &entry);
}

typedef struct rn_dataset_descriptor {
    RN_INSTANCE_FIELDS;
    /* Adds the samples at set->path. One instance opens each of the job's sets. */
    rn_status (*open)(rn_instance *, rn_dataset *set);
    /* Gives the bytes of a picture's or a video's file. It runs on the loader's threads, several at
     * once, so treat rn_state and the handle as read only, and use pread rather than seek. */
    rn_status (*read)(rn_instance *, const rn_dataset *, int64_t sample, rn_dataset_bytes *);
    /* Optional. It follows every `open`, even one that has failed. */
    void (*close)(rn_instance *, rn_dataset *);
} rn_dataset_descriptor;

/* Exports a data set. `state_size` is that of the struct its options fill, or 0. */
#define RN_DATASET(name, state_size, ...) \
    RN_DESCRIBE(rn_dataset_descriptor, RN_KIND_DATASET, #name, state_size, __VA_ARGS__)

#endif
