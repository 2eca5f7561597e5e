/* An augmentation: a random change to each training sample.
 *
 *     [data]
 *     augment = trivial, cutout
 *
 *     [augment.cutout]
 *     side = 8
 *
 * They run in that order, after the crop and the flip, and before data.jitter, data.erase and the
 * normalisation. Give RN_FIXED to each option that changes the pixels. */
#ifndef RUNNER_AUGMENT_H
#define RUNNER_AUGMENT_H

#include <runner/instance.h>

typedef struct rn_augment_call {
    uint64_t size;
    /* At the model's size, to be changed in place. A clip has all its frames here, so that one draw
     * can serve them all. */
    rn_pixels pixels;
    uint8_t *scratch; /* as many bytes again */
    /* This plugin's stream for this sample in this epoch. Draw from it alone, and the sample is the
     * same on any thread or rank, after a resume, and whatever other augmentations there are. */
    rn_random *random;
    int64_t epoch;  /* passes over the data completed */
    int64_t sample; /* its position in the training set, and so in run->labels[RN_TRAIN] */
} rn_augment_call;

typedef struct rn_augment_descriptor {
    RN_INSTANCE_FIELDS;
    /* Runs on the loader's threads, several at once, so treat rn_state as read only. */
    rn_status (*apply)(rn_instance *, const rn_augment_call *);
} rn_augment_descriptor;

/* Exports an augmentation. `state_size` is that of the struct its options fill, or 0. */
#define RN_AUGMENT(name, state_size, ...) \
    RN_DESCRIBE(rn_augment_descriptor, RN_KIND_AUGMENT, #name, state_size, __VA_ARGS__)

#endif
