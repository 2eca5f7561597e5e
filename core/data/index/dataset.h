/* Labelled samples: an index in memory, and a way to get each one's pixels. */
#ifndef RUNNER_DATASET_H
#define RUNNER_DATASET_H

#include "core/data/cache.h"

enum { MAX_CLASSES = 1 << 22 };

typedef struct record {
    const char *file; /* NULL for a member of a set file */
    int64_t position; /* in the whole set, before any part was held out */
    int32_t label;    /* into `labels` until match_classes, then a class */
} record;

typedef struct label {
    const char *name;
    const char *place; /* where it was first seen */
} label;

typedef struct reported {
    bool skipped, padded;
} reported;

typedef struct dataset {
    const char *path; /* NULL if there is no such data */
    readers *readers;
    pool *pool;
    VECTOR(record) records;
    VECTOR(label) labels;
    size_t name_bytes;  /* of the labels */
    reader *set_reader; /* for a set file */
    rn_set set;
    bool owns_set;
    int64_t also_trained;        /* how many samples of a scored set are training samples too */
    cache *cache;                /* or NULL */
    reported *reported;          /* by record: what the user has been told, or has had counted */
    int64_t padded, padded_told; /* how many clips were too short, and the count given last */
} dataset;

/* From a folder of class folders, a list file or a set file. Close it even after a failure. */
rn_status dataset_open(dataset *, readers *, const char *path, const char *labels);
/* Unlabelled: these files, and the samples anywhere under these folders; or one set file. */
rn_status dataset_gather(dataset *, readers *, rn_texts paths);
void dataset_close(dataset *);

static inline int64_t dataset_size(const dataset *data)
{
    return (int64_t)data->records.count;
}

/* These two are safe on any thread. Close the clip even after a failure. */
rn_status dataset_open_clip(const dataset *, int64_t sample, canvas *, clip *);
/* The frames that evaluation samples, at their own size; under data.flow, each pair is a frame of
 * two channels. `pixels` points into the canvas or the cache. */
rn_status dataset_read(const dataset *, int64_t sample, canvas *, rn_pixels *pixels);

void dataset_name(const dataset *, int64_t sample, char *name, size_t size);
/* Changes with the samples or their classes, but not when the data is moved elsewhere. Checkpoints
 * hold it, so it must stay the same in every release. */
uint64_t dataset_fingerprint(const dataset *, rn_texts classes);

/* classes.c */
typedef struct named_number {
    const char *name;
    int32_t number;
} named_number;

typedef struct class_index {
    named_number *sorted; /* by name */
    int64_t count;
    bool numbers_are_names;
} class_index;

rn_status index_classes(pool *, rn_texts classes, class_index *);
/* -1 if the label is none of them. */
int32_t class_of(const class_index *, const dataset *, const char *label);
rn_status numbered_classes(pool *, int64_t count, rn_texts *classes);
rn_status classes_found(const dataset *, rn_texts *classes);
rn_status match_classes(dataset *, rn_texts classes);
/* Moves that part of each class from `train` to `val`. */
rn_status hold_out(dataset *train, dataset *val, int64_t classes, double part, int64_t seed);

/* folder.c and list.c */
rn_status index_class_folders(dataset *);
rn_status index_files_under(dataset *, const char *folder);
rn_status index_list(dataset *);
rn_status add_label(dataset *, label);
rn_status add_record(dataset *, const char *file, int32_t label);

#endif
