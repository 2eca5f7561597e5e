/* Finds a model's tensors in a file, under the names that other programs give them. */
#ifndef RUNNER_WEIGHT_NAMES_H
#define RUNNER_WEIGHT_NAMES_H

#include "core/base/safetensors.h"
#include "core/config/config.h"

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

/* Under the file's own names. */
rn_status offer_as_named(pool *, const safetensors *, offer *);
/* Under those that match most of `wanted`, which has the model's names in order. Only names that
 * start with `prefix` are looked at. */
rn_status offer_renamed(pool *, config *, const safetensors *, const char *prefix, rn_texts wanted,
                        offer *);

/* NULL if there is none. */
offered_weight *find_offered(const offer *, const char *name);

#endif
