/* Finds, before the first step, a run whose result would mean nothing. */
#ifndef RUNNER_SANITY_H
#define RUNNER_SANITY_H

#include <runner/private/model.h>

struct run;

/* Needs the model built and the timeline, and for a resume the checkpoint open. */
rn_status check_sanity(struct run *);

/* For a weight that no file gives, for the reason `why`: refuses it if it is frozen. */
rn_status check_may_start_random(const struct run *, const rn_named_tensor *, const char *why);

#endif
