/* Every sample is decoded once, and the findings come from what that leaves. */
#ifndef RUNNER_CHECK_DATA_H
#define RUNNER_CHECK_DATA_H

#include <runner/private/audit.h>

#include <sys/param.h>
#include <xxhash.h>

enum { THUMBNAIL_SIDE = 16, THUMBNAIL_AREA = THUMBNAIL_SIDE * THUMBNAIL_SIDE };
enum { SIGNATURE_BITS = 256 };

typedef struct sample {
    int32_t split, label;
    int64_t index; /* in its split */
    char *fault;   /* why it cannot be read; if this is set, the rest is not */
    const char *notice;
    int64_t height, width;
    rn_duration length;
    XXH128_hash_t digest;              /* of all its pixels */
    uint8_t thumbnail[THUMBNAIL_AREA]; /* grey; for a clip, the mean of its moments */
    uint64_t signature[SIGNATURE_BITS / 64];
} sample;

typedef struct audit {
    rn_audit *data;
    const rn_audit_host *host;
    int first_split;
    sample *samples, *end;
    double mean[RN_MAX_CHANNELS], std[RN_MAX_CHANNELS]; /* of the first split */
    int64_t measured;                                   /* the samples behind those */
    int16_t planes[SIGNATURE_BITS][THUMBNAIL_AREA];     /* one for each bit of a signature */
    json_t *findings;
} audit;

#define NEW(audit, count, type) \
    ((type *)(audit)->host->allocate((audit)->data, count, sizeof(type)))

static inline size_t sample_count(const audit *self)
{
    return (size_t)(self->end - self->samples);
}

static inline const rn_audit_target *target_of(const audit *self, const sample *sample)
{
    return &self->data->splits[sample->split].targets[sample->index];
}

static inline int64_t value_count(const rn_pixels *frame)
{
    return frame->height * frame->width * frame->channels;
}

/* survey.c: fills in the samples, the mean and the std. */
rn_status survey(audit *);

/* likeness.c: a clip is judged by a few moments, spread evenly over it. */
int moment_count(const audit *);
int64_t frame_at_moment(const audit *, const sample *, int moment);
rn_status add_to_thumbnail(const audit *, rn_worker *, const rn_pixels *frame,
                           int sums[THUMBNAIL_AREA]);
void choose_planes(audit *);
void sign(const audit *, sample *);
/* Small for pictures that look the same; INT_MAX if they cannot be copies. */
int thumbnail_distance(const uint8_t *one, const uint8_t *other);
/* Decodes both again, for a closer look. */
rn_status confirm_copy(const audit *, rn_worker *, const sample *, const sample *, bool *is_copy);

/* copies.c */
rn_status find_copies(audit *);

/* targets.c: a sample's class, or its tags or numbers as one text. */
json_t *label_text(const audit *, const sample *);
/* The rows of a regression's table of columns. It adds its findings. */
json_t *describe_columns(audit *);

/* findings.c: this takes `rows`, and adds nothing if there are none. */
void add_finding(audit *, bool spoils, const char *kind, const char *summary, json_t *rows);
json_t *sample_row(const audit *, const sample *);
rn_status describe_data(audit *, json_t *report);

#endif
