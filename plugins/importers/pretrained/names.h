/* Finds a model's tensors in a file, under the names that other programs give them. */
#ifndef RUNNER_PRETRAINED_NAMES_H
#define RUNNER_PRETRAINED_NAMES_H

#include "call.h"

typedef struct offered_weight {
    const char *name; /* as the model would have it */
    const named_view *saved;
    bool is_used;
} offered_weight;

/* The weights in a file. */
typedef struct offer {
    VECTOR(offered_weight) weights; /* sorted by name */
    const char *library;            /* whose names were translated, or NULL */
    const char *prefix;             /* that was taken off them */
} offer;

/* Under the names that match most of `wanted`, which has the model's names in order. Only names
 * that start with `prefix` are looked at. */
rn_status offer_renamed(call *, const safetensors *, const char *prefix, rn_texts wanted, offer *);

/* NULL if there is none. */
offered_weight *find_offered(const offer *, const char *name);

#endif
