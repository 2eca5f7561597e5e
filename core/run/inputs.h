/* The data sets of a job, and their classes. */
#ifndef RUNNER_INPUTS_H
#define RUNNER_INPUTS_H

#include "core/feed/loader.h"

struct run;

rn_status open_inputs(struct run *);
void close_inputs(struct run *);
const dataset *first_set(const struct run *); /* or NULL */
const char *place_of_data_key(const config *, const char *key);
/* What the config says, or else the first data set, which may be NULL. */
rn_status choose_classes(config *, const dataset *first, rn_texts *classes);
feed feed_for(struct run *, int32_t phase);

#endif
