/* runner check-data: every sample is decoded once, and the findings come from what that leaves. */
#ifndef RUNNER_AUDIT_H
#define RUNNER_AUDIT_H

#include "core/cli/cli.h"

#include <xxhash.h>

enum { SPLITS = 3 }; /* RN_TRAIN and its fellows */
enum { THUMBNAIL_SIDE = 16, THUMBNAIL_AREA = THUMBNAIL_SIDE * THUMBNAIL_SIDE };
enum { SIGNATURE_BITS = 256 };

typedef struct sample {
    int32_t split, label;
    int64_t index; /* in its split */
    char *fault;   /* why it cannot be read; if this is set, the rest is not */
    const char *notice;
    int64_t height, width;
    clip_length length;
    XXH128_hash_t digest;              /* of all its pixels */
    uint8_t thumbnail[THUMBNAIL_AREA]; /* grey; for a clip, the mean of its moments */
    uint64_t signature[SIGNATURE_BITS / 64];
} sample;

typedef struct audit {
    config config;
    pool *pool;
    bool skips; /* a run would pass over unreadable files */
    readers readers;
    dataset splits[SPLITS];
    int first_split;
    name_list classes; /* the model's, then any others that the data has */
    int64_t model_classes;
    int64_t channels; /* of a frame, as the model takes it */
    VECTOR(sample) samples;
    double mean[MAX_INPUT_CHANNELS], std[MAX_INPUT_CHANNELS]; /* of the first split */
    int64_t measured;                                         /* the samples behind those */
    json_t *findings;
} audit;

extern const char *const split_names[SPLITS];

/* splits.c: what cannot be opened becomes a finding. */
rn_status open_splits(audit *);

/* workers.c */
typedef struct worker {
    audit *audit;
    canvas canvas;
    pool scratch; /* for one task */
    double sums[MAX_INPUT_CHANNELS], squares[MAX_INPUT_CHANNELS];
    int64_t measured;
} worker;

typedef rn_status task(worker *, size_t position, void *context);
typedef VECTOR(worker) crew;

/* Does each of `count` tasks on some thread, under a progress bar. Leaves the workers in `crew`. */
rn_status in_parallel(audit *, const char *title, task *, size_t count, void *context, crew *);

/* survey.c: fills in the samples, the mean and the std. */
rn_status survey(audit *);

/* likeness.c: a clip is judged by a few moments, spread evenly over it. */
int moment_count(const audit *);
int64_t frame_at_moment(const audit *, const sample *, int moment);
rn_status add_to_thumbnail(pool *scratch, const rn_pixels *frame, int sums[THUMBNAIL_AREA]);
void prepare_signatures(void);
void sign(sample *);
/* Small for pictures that look the same; INT_MAX if they cannot be copies. */
int thumbnail_distance(const uint8_t *one, const uint8_t *other);
/* Decodes both again, for a closer look. */
rn_status confirm_copy(worker *, const sample *, const sample *, bool *is_copy);

/* copies.c */
rn_status find_copies(audit *);

/* findings.c: these take `rows`, and add nothing if there are none. */
void add_finding(audit *, bool spoils, const char *kind, const char *summary, json_t *rows);
json_t *sample_row(const audit *, const sample *);
rn_status describe_data(audit *, json_t *report);

#endif
