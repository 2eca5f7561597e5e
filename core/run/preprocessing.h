/* Decides what the data settings leave open, and describes the result for a model file. */
#ifndef RUNNER_PREPROCESSING_H
#define RUNNER_PREPROCESSING_H

#include "core/feed/loader.h"

struct run;

rn_status settle_preprocessing(struct run *);
rn_status choose_channels(const data_settings *, const dataset *first, int64_t *channels);
json_t *preprocessing_as_json(struct run *);
/* The first key in which that differs from the loaded checkpoint's, or NULL. */
const char *changed_preprocessing(struct run *);

#endif
