/* The features that the model's last layer reads, for every training sample. */
#ifndef PROBE_FEATURES_H
#define PROBE_FEATURES_H

#include "extractor.h"

enum { MAX_PARTS = 16, ABSENT = -1, SKETCH_SIDE = 16, SKETCH_AREA = SKETCH_SIDE * SKETCH_SIDE };

/* A picture, small and grey. A clip's stays at zero. */
typedef float sketch[SKETCH_AREA];

/* Returns from the calling function if an allocation has failed. */
#define NEED(plugin, allocation) \
    do { \
        if (!(allocation)) \
            return rn_fail(plugin, "out of memory"); \
    } while (0)

/* The linear layer that gives the logits. Its input may be joined from several parts. */
typedef struct head {
    const char *name;
    const char *ends; /* the `bounded` layer that follows it, or NULL */
    int64_t input;    /* the position of the layer that it reads */
    int64_t width;
    int64_t part_count, part_widths[MAX_PARTS];
} head;

rn_status find_head(rn_hook *, head *);

/* A hook that gathers features has this at the start of its state. */
typedef struct features {
    float *values; /* a row for each training sample */
    int64_t rows, width;
    /* For each: itself; an earlier sample that it is a copy of; or ABSENT. */
    int64_t *originals;
    sketch *sketches;
    bool is_complete; /* or a signal has cut the gathering short */

    /* While they are being gathered: */
    extractor extractor;
    const int8_t *folds;
    int only_fold;
    double told_at;
} features;

/* From the model as it now is. With `folds`, only the samples of one fold are present. It replaces
 * those gathered before. */
rn_status gather_features(rn_hook *, const head *, bool caches, const int8_t *folds, int only_fold);
void free_features(features *);

/* copies.c */
void draw_sketch(const rn_tensor *batch, int64_t sample, sketch);
/* `originals` starts as nonzero for the samples that are present. False for lack of memory. */
bool find_originals(const rn_run_info *, features *);
bool have_one_answer(const rn_run_info *, int64_t sample, int64_t other);

static inline float *row_of(const features *self, int64_t sample)
{
    return self->values + sample * self->width;
}

#endif
