/* Labelled samples: an index in memory, and a way to get each one's pixels. */
#ifndef VISION_DATASET_H
#define VISION_DATASET_H

#include "../decode/cache.h"
#include "../decode/supply.h"

enum { MAX_CLASSES = 1 << 22 };

typedef struct record {
    const char *file; /* NULL for a member of a set file */
    int64_t position; /* in the whole set, before any part was held out */
    int32_t label;    /* into `labels` until match_classes, then a class; or into `targets` */
    uint32_t group;   /* a hash of its cell in data.group_column or its plugin's group, or 0 */
    const excerpt *excerpt; /* NULL for the whole file */
    const supply *supply;   /* under data.dataset, where `file` is only a name */
} record;

typedef struct label {
    const char *name;
    const char *place; /* where it was first seen */
    int32_t class;     /* once it is matched; -1 if it is none */
} label;

typedef VECTOR(label) label_list;

/* What a sample is to be answered with, if that is not one class. */
typedef struct target {
    int32_t count;
    int32_t *tags;   /* into `labels` until match_classes, then classes, in rising order */
    double *numbers; /* likewise one for each label, and then for each class */
} target;

/* A file, a folder or a row that might be taken for a sample, and is none. */
typedef struct omission {
    const char *path, *reason;
} omission;

typedef struct reported {
    bool skipped, padded;
} reported;

typedef struct dataset {
    const char *path; /* NULL if there is no such data */
    readers *readers;
    pool *pool;
    VECTOR(record) records;
    label_list labels;
    json_t *label_numbers; /* by name, in each spelling */
    size_t name_bytes;     /* of the labels */
    bool is_list, is_verbatim;
    int32_t task; /* RN_SINGLE_LABEL until read_targets */
    VECTOR(target) targets;
    rn_texts columns; /* the names of a sample's numbers, if they have any */
    name_list units;  /* of those numbers; each may be empty */
    char separator;   /* of a list's cells */
    VECTOR(omission) omitted;
    reader *set_reader; /* for a set file */
    rn_set set;
    bool owns_set;
    int64_t also_trained;        /* how many samples of a scored set are training samples too */
    cache *cache;                /* or NULL */
    reported *reported;          /* by record: what the user has been told, or has had counted */
    int64_t padded, padded_told; /* how many clips were too short, and the count given last */
} dataset;

/* location.h fills data sets, by means of these. */
dataset dataset_for(readers *, const char *path);
rn_status dataset_add(dataset *, record);
rn_status dataset_omit(dataset *, const char *path, const char *reason);
/* Fails if there are no samples. */
rn_status dataset_finish(dataset *);
void dataset_forget_labels(dataset *);
void dataset_close(dataset *);

/* Warns of the first few by name, and counts the rest. */
void tell_omissions(const dataset *);

static inline int64_t dataset_size(const dataset *data)
{
    return (int64_t)data->records.count;
}

static inline const target *target_of(const dataset *data, const record *record)
{
    return &data->targets.items[record->label];
}

static inline bool is_supplied(const dataset *data)
{
    return *data->readers->settings->dataset;
}

/* These four are safe on any thread. Close the clip even after a failure. */
rn_status dataset_open_clip(const dataset *, int64_t sample, canvas *, clip *);
rn_status dataset_open_uncached(const dataset *, int64_t sample, canvas *, clip *);
/* All of a record's file, whatever its excerpt. */
rn_status dataset_open_file(const dataset *, const record *, canvas *, clip *);
/* The frames that evaluation samples, at their own size; under data.flow, each pair is a frame of
 * two channels. `pixels` points into the canvas or the cache. */
rn_status dataset_read(const dataset *, int64_t sample, canvas *, rn_pixels *pixels);

void dataset_name(const dataset *, int64_t sample, char *name, size_t size);
/* The part of its name that stays when the data is moved. */
const char *own_name(const record *);
/* Of the deepest folder that holds all its files, with the last slash. */
size_t shared_folder_length(const dataset *);
/* Changes with the samples or their targets, but not when the data is moved elsewhere. Checkpoints
 * hold it, so it must stay the same in every release. */
uint64_t dataset_fingerprint(const dataset *, rn_texts classes);

#endif
