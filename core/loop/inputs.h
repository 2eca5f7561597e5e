/* The data sets of a job, and their classes. */
#ifndef RUNNER_INPUTS_H
#define RUNNER_INPUTS_H

#include "core/data/loader.h"

struct run;

rn_status open_inputs(struct run *);
void close_inputs(struct run *);
const dataset *first_set(const struct run *); /* or NULL */
const char *place_of_data_key(const config *, const char *key);
/* What the config says, or else the first data set, which may be NULL. */
rn_status choose_classes(config *, const dataset *first, rn_texts *classes);
/* Whether the loaded checkpoint had this data in the phase RN_TRAIN or RN_VAL. */
bool was_trained_with(const struct run *, int32_t phase, uint64_t fingerprint);
feed feed_for(struct run *, int32_t phase);

#endif
