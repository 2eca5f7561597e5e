/* Finds, before the first step, a run whose result would mean nothing. */
#ifndef RUNNER_SANITY_H
#define RUNNER_SANITY_H

#include <runner/private/model.h>

struct run;

/* Needs the model built and the timeline, and for a resume the checkpoint open. */
rn_status check_sanity(struct run *);

#endif
